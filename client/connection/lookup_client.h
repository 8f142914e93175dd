#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "client/connection/connection.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::client {

// LookupService without its paging. The .proto says what each call means; failures are thrown as
// Connection::Call throws them.
class LookupClient {
 public:
  explicit LookupClient(Connection& connection) : connection_(connection) {}

  // Empty if the server has nothing that suits.
  [[nodiscard]] std::optional<v1::GetBestConfigResponse> GetBestConfig(
      const v1::GetBestConfigRequest& request);

  // The same, but it throws kNotFound with the server's reason.
  [[nodiscard]] v1::GetBestConfigResponse RequireBestConfig(
      const v1::GetBestConfigRequest& request);

  [[nodiscard]] std::vector<v1::Best> ListBests(const v1::ListBestsRequest& request,
                                                std::size_t limit = SIZE_MAX);
  // All pages as one, with the kernels' rules.
  [[nodiscard]] v1::ListBestsResponse ListBestsAndRules(v1::ListBestsRequest request);
  [[nodiscard]] std::vector<v1::Miss> ListMisses(std::size_t limit);

 private:
  Connection& connection_;
};

}  // namespace tunefleet::client
