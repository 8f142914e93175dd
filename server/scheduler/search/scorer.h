#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/stats/estimate.h"
#include "server/scheduler/search/search_context.h"
#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::server {

// A breach of a requirement on the search's workload with this index.
struct WorkloadBreach : Breach {
  std::size_t workload = 0;
};

// Turns a job's objective, over all of a search's workloads, into one cost: positive, lower is
// better, and for times and rates in proportion to the time.
class Scorer {
 public:
  // `context` must outlive it. `baseline` has not failed.
  Scorer(const SearchContext& context, MeasuredConfig baseline);

  // Nothing if the config failed, breaks a requirement, or lacks a value for an objective.
  [[nodiscard]] std::optional<Estimate> Cost(const MeasuredConfig& measured) const;

  // The widest over all workloads. Nothing if it meets all requirements, or has failed.
  [[nodiscard]] std::optional<WorkloadBreach> FindBreach(const MeasuredConfig& measured) const;

  // Whether this scorer's own objective has a value for a config that has not failed.
  [[nodiscard]] bool HasValue(const MeasuredConfig& measured) const;

  // The scorer of the job's second objective. Null if there is none.
  [[nodiscard]] const Scorer* second() const { return second_.get(); }

  // These two are for a config that has a cost. The first gives a cost for each round of a final.
  [[nodiscard]] std::vector<double> CostSamples(const MeasuredConfig& measured) const;
  [[nodiscard]] v1::Contender Describe(const MeasuredConfig& measured) const;

  // A cost for each round on one workload, where the config has not failed.
  [[nodiscard]] std::vector<double> CostSamplesOn(std::size_t workload,
                                                  const MeasuredConfig& measured) const;

  [[nodiscard]] const MeasuredConfig& baseline() const { return baseline_; }
  // Whether a config that is slower is worse, on every workload.
  [[nodiscard]] bool ranks_by_time() const { return ranks_by_time_; }

 private:
  Scorer(const SearchContext& context, Plan plan, MeasuredConfig baseline);

  [[nodiscard]] double MeanObjective(const MeasuredConfig& measured) const;
  // `time_of` picks a time from each workload's measurement.
  template <typename TimeOf>
  [[nodiscard]] std::optional<double> Combine(const MeasuredConfig& measured,
                                              const TimeOf& time_of) const;
  [[nodiscard]] std::optional<double> CostOn(std::size_t workload, const MeasuredConfig& measured,
                                             double time_ms) const;

  const SearchContext& context_;
  Plan plan_;
  MeasuredConfig baseline_;
  bool ranks_by_time_;
  std::vector<double> baseline_costs_;
  std::shared_ptr<const Scorer> second_;
};

// The same search, for the second of its job's two objectives.
[[nodiscard]] SearchContext WithObjectivesSwapped(SearchContext context);

// An objective's value as a cost, in the same order whatever its sign.
[[nodiscard]] double CostOfObjective(double value, bool maximize);

}  // namespace tunefleet::server
