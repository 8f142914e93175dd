#pragma once

#include <vector>

#include "server/scheduler/dispatch/agent_session.h"

namespace tunefleet::server {

struct Match {
  AgentSession* session = nullptr;
  GrantedLease granted{};
  v1::Lease lease{};
};

// Grants the leases that are next in line to the free slots of these agents, spreading them evenly.
// The slots of leases that are over count as free. It charges nothing.
[[nodiscard]] std::vector<Match> FillFreeSlots(Transaction& tx,
                                               const std::vector<AgentSession*>& sessions,
                                               FairShare& share);

}  // namespace tunefleet::server
