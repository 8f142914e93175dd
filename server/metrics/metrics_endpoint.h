#pragma once

#include <memory>
#include <string>

#include "server/lookup/lookups.h"

namespace tunefleet::server {

// Serves /metrics, /healthz and /readyz for as long as it lives. Make it once the server takes
// calls.
class MetricsEndpoint {
 public:
  // `address` is HOST:PORT. Throws as metrics::Endpoint does. The other
  // arguments must outlive it.
  MetricsEndpoint(const std::string& address, Database& database, const Lookups& lookups);
  ~MetricsEndpoint();

  // With the port that was chosen, if it was given as 0.
  [[nodiscard]] const std::string& address() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::server
