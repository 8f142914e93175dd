#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/scheduler/search/scorer.h"
#include "server/scheduler/search/stored_bests.h"

namespace tunefleet::server {

// Who wins a final, and which bests give way to the winner.

struct Finalist {
  Values config;
  bool in_space = false;  // If not, it is there as a stored best and cannot win the job.
  // Its cost as a median, and in each round. Unset and empty if it has none.
  std::optional<double> cost{};
  std::vector<double> costs{};
  // The same under the job's other objective, if it has two.
  std::optional<double> other_cost{};
  std::vector<double> other_costs{};
  // A requirement that it broke, here or in its trial. It then has no cost.
  std::optional<WorkloadBreach> breach{};
  // How it failed, if that was its own fault rather than the machine's.
  std::optional<std::string> fault{};
  bool disagrees = false;              // The fault is as in Measurement.disagrees.
  std::set<std::size_t> unverified{};  // The workloads on which its check could not have failed.
};

struct Ruling {
  std::optional<v1::BestChange> change{};  // Unset if the stored best stays as it is.
  std::string reason{};                    // For the change, or for serving another config.
  bool served = false;                     // The winner's config is the best afterwards.
};

struct Verdict {
  std::vector<std::size_t> ranking;  // Indices of the finalists that have a cost, best first.
  std::optional<std::size_t> winner;
  std::vector<Ruling> rulings;  // One for each workload, if there is a winner.
  bool complete = true;         // False if a stored best should have been a finalist and was not.
};

struct FinalRules {
  v1::Verification verification = v1::VERIFICATION_BASELINE;
  // The share by which costs have to differ, beyond what their samples say.
  double margin = 0;
  double other_margin = 0;  // For the other objective.
};

[[nodiscard]] Verdict Judge(const std::vector<Finalist>& finalists,
                            const std::vector<WorkloadBests>& workload_bests,
                            const FinalRules& rules);

// Whether the costs in `a` are clearly lower than those in `b`, from the same rounds.
[[nodiscard]] bool Outdoes(const std::vector<double>& a, const std::vector<double>& b,
                           const FinalRules& rules);

// Whether it is one of the job's own configs, and has not been revoked.
[[nodiscard]] bool MayWin(const Finalist& finalist,
                          const std::vector<WorkloadBests>& workload_bests);

// The finalist whose config is the workload's best, or null.
[[nodiscard]] const Finalist* FindHolder(const WorkloadBests& bests,
                                         const std::vector<Finalist>& finalists);

}  // namespace tunefleet::server
