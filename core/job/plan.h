#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "core/job/breach.h"
#include "core/job/resolved.h"
#include "core/space/space.h"
#include "tunefleet/v1/best.pb.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet {

// The workloads of one search: one, unless the job's winner is shared.
struct WorkloadGroup {
  std::vector<Values> workloads;  // With their `specialize` values.
  std::vector<double> weights;    // One for each; they add up to 1.
  double share = 1;               // See Plan::WeightOf.
};

// A job that is known to be valid, and all that follows from it. Immutable, cheap to copy and
// thread-safe.
//
// Throughout, a `workload` includes its `specialize` values, and `limits` are a target's, keyed as
// in v1::Target ("max_threads"). Errors are kInvalidArgument, with a field in the job file's keys.
class Plan {
 public:
  // Checks all that can be checked without building a space. Throws Error.
  explicit Plan(v1::Job job);

  [[nodiscard]] const v1::Job& job() const;  // As given.

  // With the defaults filled in.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& profile() const;
  [[nodiscard]] const v1::Objective& objective() const;
  [[nodiscard]] const v1::Objective* second_objective() const;  // Null if there is only one.

  // The plan for the other end of a front: its objectives have changed places, and its profile is
  // the second's. Only for a job with two.
  [[nodiscard]] Plan WithObjectivesSwapped() const;

  [[nodiscard]] const std::string& kernel_hash() const;
  [[nodiscard]] const std::string& language() const;  // Empty for a command.
  [[nodiscard]] v1::Verification verification() const;
  // Also true if a reference or the expected files answer only for some of the outputs.
  [[nodiscard]] bool compares_with_baseline() const;

  // Nothing if the job leaves it to the first config that runs.
  [[nodiscard]] const std::optional<Values>& baseline() const;

  // Never empty. Each makes one search on each target.
  [[nodiscard]] const std::vector<WorkloadGroup>& groups() const;

  // How much the group with this index counts in `winner: {at_most: K}`. All of them add up to 1.
  [[nodiscard]] double WeightOf(std::size_t group) const { return groups().at(group).share; }

  // What an agent must allow on every target, sorted: "command", "cpu" (host code or a host
  // reference) and "device_settings".
  [[nodiscard]] const std::vector<std::string>& permissions() const;

  // True if an objective, a requirement or a metric names one of kSensorMetrics.
  [[nodiscard]] bool needs_sensors() const;
  [[nodiscard]] bool objective_reads_sensors() const;

  // Searching.

  // The configs that satisfy the constraints on every workload of `group`. Throws as Space does.
  [[nodiscard]] Space SpaceFor(const WorkloadGroup& group, const Values& limits) const;

  // The same, and throws unless the named baseline is in it and resolves, or else one of its first
  // configs resolves.
  [[nodiscard]] Space CheckedSpaceFor(const WorkloadGroup& group, const Values& limits) const;

  // Throws what CheckedSpaceFor would on any device, looking at the first few groups.
  void CheckWithoutDevice() const;

  // True if `config` names exactly the job's parameters and satisfies the constraints on every
  // workload of `group`. Its values need not be among the job's.
  [[nodiscard]] bool Admits(const Values& config, const WorkloadGroup& group,
                            const Values& limits) const;

  // How many configs a search tries, at most `space_size` and `search.max_configs`.
  [[nodiscard]] std::uint64_t TrialBudget(std::uint64_t space_size) const;

  // Running.

  // Throws Error for a config that cannot be run as the job describes, such as one whose grid
  // divides by zero; its trial is a launch_error. It checks no constraint and no device limit.
  [[nodiscard]] ResolvedConfig Resolve(const Values& config, const Values& workload,
                                       const Values& limits) const;

  // The job's reference kernel as one step, with the same `arguments` as the baseline in the same
  // order. Only for VERIFICATION_REFERENCE.
  [[nodiscard]] ResolvedConfig ResolveReference(const Values& baseline, const Values& workload,
                                                const Values& limits) const;

  // 64 hex digits that are the same, in any job and any release, when a trial would be run, checked
  // and measured in the same way. To decide on reuse, add the target, the driver and the baseline's
  // own key. It does not throw for a config that fails to resolve.
  [[nodiscard]] std::string SetupKey(const Values& config, const Values& workload,
                                     const Values& limits) const;

  // Judging.

  // What `measurement` recorded, and the job's metrics. One that has no finite value is left out,
  // and a failed trial has only what it recorded.
  [[nodiscard]] std::map<std::string, double> Metrics(const v1::Measurement& measurement,
                                                      const Values& config, const Values& workload,
                                                      const Values& limits) const;

  // The objective's value if the trial had taken `time_ms`; see objective().maximize() for which
  // way is better. Nothing for a failed trial, or if it has no finite value.
  [[nodiscard]] std::optional<double> ObjectiveAt(double time_ms,
                                                  const v1::Measurement& measurement,
                                                  const Values& config, const Values& workload,
                                                  const Values& limits) const;

  // The requirement that a trial misses by the most. Nothing if it meets them all, or has failed.
  [[nodiscard]] std::optional<Breach> FindBreach(const v1::Measurement& measurement,
                                                 const Values& config, const Values& workload,
                                                 const Values& limits) const;

  // True if on `workload` the quicker of two configs that may win is always the better, as with
  // time_ms or a rate such as gflops, and no second objective. Only then may slow configs be
  // stopped early.
  [[nodiscard]] bool RanksByTime(const Values& workload, const Values& limits) const;

  // The same, and any config that runs may win. Only then may a final drop its slow contenders.
  [[nodiscard]] bool FastestWins(const Values& workload, const Values& limits) const;

  // What a best for `workload` keeps of the job.
  [[nodiscard]] v1::Usage UsageFor(const Values& workload) const;

 private:
  std::shared_ptr<const struct JobModel> model_;
  std::size_t goal_ = 0;  // Which of the job's objectives comes first.
};

}  // namespace tunefleet
