#pragma once

#include "server/scheduler/search/leaderboard.h"

namespace tunefleet::server {

// For a search that ends without a winner. The configs that broke a requirement in it become no
// fallback for their workloads, and if one of them is its stored best, that is withdrawn.
void RecordBreaches(Transaction& tx, const SearchContext& context, const Leaderboard& leaderboard);

}  // namespace tunefleet::server
