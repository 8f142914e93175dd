#pragma once

#include <vector>

#include "client/connection/connection.h"
#include "tunefleet/v1/admin_service.pb.h"

namespace tunefleet::client {

// AdminService without its paging. The .proto says what each call means; failures are thrown as
// Connection::Call throws them.
class AdminClient {
 public:
  explicit AdminClient(Connection& connection) : connection_(connection) {}

  // Waits for as long as it takes.
  v1::CollectGarbageResponse CollectGarbage(const v1::CollectGarbageRequest& request);

  [[nodiscard]] v1::CreateTokenResponse CreateToken(const v1::CreateTokenRequest& request);
  [[nodiscard]] std::vector<v1::Token> ListTokens();
  v1::RevokeTokenResponse RevokeToken(const v1::RevokeTokenRequest& request);

 private:
  Connection& connection_;
};

}  // namespace tunefleet::client
