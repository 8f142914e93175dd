#pragma once

#include <optional>
#include <vector>

#include "core/stats/estimate.h"
#include "server/scheduler/search/setting.h"
#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::server {

// Turns a job's objective, over all of a search's workloads, into one cost: positive, lower is
// better, and for times and rates in proportion to the time.
class Scorer {
 public:
  // `setting` must outlive it. `baseline` has not failed.
  Scorer(const SearchSetting& setting, Showing baseline);

  // Nothing if the config failed, or the objective has no value for it.
  [[nodiscard]] std::optional<Estimate> Cost(const Showing& showing) const;

  // These two are for a showing that has a cost. The first gives a cost for each round of a final.
  [[nodiscard]] std::vector<double> CostSamples(const Showing& showing) const;
  [[nodiscard]] v1::Contender Describe(const Showing& showing) const;

  // A cost for each round on one workload, where the showing has not failed.
  [[nodiscard]] std::vector<double> CostSamplesOn(std::size_t workload,
                                                  const Showing& showing) const;

  [[nodiscard]] const Showing& baseline() const { return baseline_; }
  // Whether a config that is slower is worse, on every workload.
  [[nodiscard]] bool ranks_by_time() const { return ranks_by_time_; }

 private:
  // `time_of` picks a time from each workload's measurement.
  template <typename TimeOf>
  [[nodiscard]] std::optional<double> Combine(const Showing& showing, const TimeOf& time_of) const;
  [[nodiscard]] std::optional<double> CostOn(std::size_t workload, const Showing& showing,
                                             double time_ms) const;

  const SearchSetting& setting_;
  Showing baseline_;
  bool ranks_by_time_;
  std::vector<double> baseline_costs_;
};

// An objective's value as a cost, in the same order whatever its sign.
[[nodiscard]] double CostOfObjective(double value, bool maximize);

}  // namespace tunefleet::server
