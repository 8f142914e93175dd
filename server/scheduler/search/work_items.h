#pragma once

#include <cstddef>
#include <vector>

#include "server/scheduler/search/leaderboard.h"
#include "server/scheduler/search/reuse.h"
#include "server/store/leases.h"

namespace tunefleet::server {

// A search's work, as agents get it.

// Tries `config` on the search's workloads with these indices. While `leaderboard` has no baseline,
// the config is a candidate for it.
[[nodiscard]] WorkItem MakeTrialItem(const SearchContext& context, const Leaderboard& leaderboard,
                                     std::int64_t ordinal, const Values& config,
                                     const TrialKeys& keys,
                                     const std::vector<std::size_t>& workloads);

// Those that try one config against one baseline become one, so that one agent compiles it.
[[nodiscard]] std::vector<WorkItem> JoinTrialItems(std::vector<WorkItem> items);

[[nodiscard]] WorkItem MakeFinalItem(const SearchContext& context, const Leaderboard& leaderboard,
                                     std::int64_t final_id, const v1::FinalWork& work);

// They go ahead of all other work, since they take no time and may save much.
void QueueInputChecks(Transaction& tx, const SearchContext& context,
                      std::vector<v1::NodeInputs> inputs);

void Queue(Transaction& tx, const SearchContext& context, const std::vector<WorkItem>& items);

}  // namespace tunefleet::server
