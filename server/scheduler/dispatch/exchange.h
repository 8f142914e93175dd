#pragma once

#include <chrono>
#include <vector>

#include "server/scheduler/dispatch/agent_session.h"

namespace tunefleet::server {

struct ExchangeTerms {
  const Clock& clock;
  std::chrono::nanoseconds lease_duration{};
  bool renew = false;  // Prolong the leases of the agents that have been heard from.
  bool audit = false;  // Compare the leases that agents have with those that are theirs.
};

// Commits all that these registered agents have said, and grants them leases, in one transaction.
// Only then does it acknowledge their reports and send the leases. Returns the sessions that are
// over. If it throws, the sessions are as they were, and the next exchange has to audit.
[[nodiscard]] std::vector<AgentSession*> Exchange(Database& database,
                                                  const std::vector<AgentSession*>& sessions,
                                                  const ExchangeTerms& terms, FairShare& share);

// Takes the leases away from agents whose time is up, on any server.
void ExpireLeases(Database& database);

}  // namespace tunefleet::server
