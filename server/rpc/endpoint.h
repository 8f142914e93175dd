#pragma once

#include <memory>
#include <string>

#include "server/rpc/services.h"

namespace tunefleet::server {

// Throws Error unless `address` is HOST:PORT or unix:PATH.
void CheckListenAddress(const std::string& address, std::string_view flag);

// Serves the three services, health and reflection for as long as it lives.
class Endpoint {
 public:
  // `backing` must outlive it. Throws kFailedPrecondition if it cannot listen on `address`.
  Endpoint(const std::string& address, Backing& backing);
  // Tells agents and watchers to go elsewhere, and gives other calls a moment to finish.
  ~Endpoint();

  // With the port that was chosen, if it was given as 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;
  Backing& backing_;
  std::unique_ptr<State> state_;
  std::string address_;
};

}  // namespace tunefleet::server
