#pragma once

#include <vector>

#include "server/scheduler/search/scorer.h"
#include "server/scheduler/search/verdict.h"

namespace tunefleet::server {

// A final that has a winner.
struct DecidedFinal {
  const SearchContext& context;
  const StoredBests& stored_bests;
  const Scorer& scorer;
  const std::vector<MeasuredConfig>& measured_configs;  // The baseline's comes first.
  const std::vector<Finalist>& finalists;
  const FinalRules& rules;
  const Verdict& verdict;
};

// Changes the stored bests as the verdict has it, and adds a result for each workload to `status`.
// Throws Conflict if a best has changed since the stored bests were read.
void PublishWinner(Transaction& tx, const DecidedFinal& decided, v1::SearchStatus& status);

}  // namespace tunefleet::server
