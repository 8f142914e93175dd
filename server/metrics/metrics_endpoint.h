#pragma once

#include <memory>
#include <string>

#include "server/lookup/lookups.h"

namespace tunefleet::server {

// Serves /metrics for Prometheus for as long as it lives. The values are read at each scrape.
class MetricsEndpoint {
 public:
  // `address` is HOST:PORT. Throws kFailedPrecondition if it cannot listen there. The other
  // arguments must outlive it.
  MetricsEndpoint(const std::string& address, Database& database, const Lookups& lookups);
  ~MetricsEndpoint();

  // With the port that was chosen, if it was given as 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string address_;
};

}  // namespace tunefleet::server
