#pragma once

#include <memory>
#include <string>

#include "server/rpc/listening.h"
#include "server/rpc/services.h"

namespace tunefleet::server {

// Serves the services, health and reflection for as long as it lives.
class Endpoint {
 public:
  // `backing` must outlive it. Throws kFailedPrecondition if it cannot listen.
  Endpoint(const Listening& listening, Backing& backing);
  // Tells agents and watchers to go elsewhere, and gives other calls a moment to finish.
  ~Endpoint();

  // Until then its health is NOT_SERVING.
  void SetReady();

  // With the port that was chosen, if it was given as 0.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  struct State;
  Backing& backing_;
  std::unique_ptr<State> state_;
  std::string address_;
};

}  // namespace tunefleet::server
