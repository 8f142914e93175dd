#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/search/strategy.h"
#include "server/scheduler/search/search_context.h"

namespace tunefleet::server {

struct WarmStart {
  std::vector<Prior> priors;
  std::vector<std::string> sources;  // A line for each, for the user.
};

// What the same kernel, or an earlier version, did on the most similar targets and workloads before
// `time`, here or by an import's account. A server that takes the search over therefore finds the
// same.
[[nodiscard]] WarmStart FindWarmStart(Transaction& tx, const SearchContext& context,
                                      std::chrono::system_clock::time_point time);

}  // namespace tunefleet::server
