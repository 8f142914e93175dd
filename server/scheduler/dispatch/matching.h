#pragma once

#include <vector>

#include "server/scheduler/dispatch/session.h"

namespace tunefleet::server {

struct Match {
  Session* session = nullptr;
  v1::Lease lease;
  bool suspect = false;
  FairShare::Advance advance;
};

// Grants the leases that are next in line to the free slots of these agents, spreading them evenly.
// The slots of assignments that are over count as free.
[[nodiscard]] std::vector<Match> FillFreeSlots(Transaction& tx,
                                               const std::vector<Session*>& sessions,
                                               FairShare& share);

}  // namespace tunefleet::server
