#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/connection/coordinator.h"
#include "core/base/error.h"
#include "platform/access/settings.h"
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

  // True once some server has accepted this agent.
  [[nodiscard]] virtual bool WasWelcomed() const = 0;
};

// `servers` are as ParseAddress takes them, and there is at least one. The files of `access` are
// read now, which may throw Error, and again for each connection, so that they can be renewed.
//
// `on_refused` is called, on the link's thread, if the link gives up because no server lets this
// agent in. After a first welcome only a bad token counts as that: a fleet has to outlast a
// certificate that is renewed late.
[[nodiscard]] std::unique_ptr<ServerLink> MakeServerLink(
    std::vector<std::string> servers, v1::Hello hello, const AccessSettings& access = {},
    std::function<void(const Error&)> on_refused = {});

}  // namespace tunefleet::agent
