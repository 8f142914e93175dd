#pragma once

#include <optional>
#include <vector>

#include "core/base/error.h"
#include "tunefleet/v1/agent_service.pb.h"

namespace tunefleet::server {

// The sending side of one agent's stream. Its calls are thread-safe, never block, and do nothing
// once the stream has ended.
class AgentLink {
 public:
  virtual ~AgentLink() = default;
  // They go out together, which costs little more than sending one.
  virtual void Send(std::vector<v1::WorkResponse> responses) = 0;
  // Without an error, what was sent before is delivered first.
  virtual void End(const std::optional<Error>& error) = 0;
};

}  // namespace tunefleet::server
