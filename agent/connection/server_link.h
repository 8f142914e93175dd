#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/pipeline/coordinator.h"
#include "tunefleet/v1/agent_service.pb.h"

namespace tunefleet::agent {

// The agent's side of AgentService. It keeps one stream to one of the servers, and after a break
// goes on to the next, for as long as it takes.
class ServerLink : public Coordinator {
 public:
  // Starts connecting, and passes on leases and revocations until Disconnect.
  virtual void Connect(LeaseTaker& taker) = 0;

  // Sends the finished reports and Goodbye, and waits a moment for the server to commit them.
  virtual void Disconnect() = 0;
};

// `servers` are as GrpcTarget takes them, and there is at least one.
[[nodiscard]] std::unique_ptr<ServerLink> MakeServerLink(std::vector<std::string> servers,
                                                         v1::Hello hello);

}  // namespace tunefleet::agent
