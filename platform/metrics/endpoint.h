#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "platform/metrics/instruments.h"

namespace tunefleet::metrics {

// Serves /metrics, /healthz and /readyz over HTTP for as long as it lives.
class Endpoint {
 public:
  // `address` is HOST:PORT. `read` adds to each scrape, and may run on several threads at once.
  // Throws Error: kInvalidArgument for another kind of address, kFailedPrecondition if it cannot
  // listen there.
  Endpoint(const std::string& address, std::function<std::vector<Reading>()> read);
  ~Endpoint();

  // With the port that was chosen, if it was given as 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  std::string address_;
};

// What /readyz answers. A process starts as not ready.
void SetReady(bool is_ready);

}  // namespace tunefleet::metrics
