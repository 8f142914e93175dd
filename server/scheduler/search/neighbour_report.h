#pragma once

#include <string>
#include <vector>

#include "server/scheduler/search/search_context.h"

// What a final's checks on workloads close to its own say about its contenders.
namespace tunefleet::server {

struct NeighbourOutcome {
  [[nodiscard]] bool passed() const { return status == v1::TRIAL_STATUS_OK; }

  Values workload;
  v1::TrialStatus status = v1::TRIAL_STATUS_OK;
  std::string message{};
};

// Without those that say nothing about the config.
[[nodiscard]] std::vector<NeighbourOutcome> NeighboursIn(const v1::Measurement& measurement);

// Whether a best for `workload` could be the fallback for `neighbour`.
[[nodiscard]] bool CouldServe(const Values& workload, const v1::Usage& usage,
                              const Values& neighbour);

// Constraints, such as "n % tile == 0", that hold wherever a contender passed and not where
// `winner` failed. Where the checks cannot tell several apart, an item has them joined by "or".
[[nodiscard]] std::vector<std::string> SuggestConstraints(
    const std::vector<Values>& workloads, const std::vector<MeasuredConfig>& measured_configs,
    const MeasuredConfig& winner);

// As Result.exact_only.
[[nodiscard]] std::string DescribeExactOnly(const v1::NeighbourCheck& failed,
                                            const std::vector<std::string>& constraints);

}  // namespace tunefleet::server
