#include "core/job/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/job/first_space.h"
#include "core/job/job_model.h"
#include "core/search/strategy.h"

namespace tunefleet {
namespace {

constexpr std::uint64_t kBasicTrials = 50;
constexpr std::uint64_t kAggressiveTrials = 200;

// These bound the work of checking a job, and not what the job may hold.
constexpr std::size_t kGroupsCheckedWithoutDevice = 16;
constexpr std::uint64_t kConfigsTriedForOneThatResolves = 64;

void RequireBaselineInSpace(const JobModel& model, const WorkloadGroup& group, const Values& limits,
                            bool on_any_device) {
  if (!model.baseline) return;
  for (const Values& workload : group.workloads) {
    const Bindings bindings = model.Bind(*model.baseline, workload, limits);
    for (const Formula& constraint : model.problem.constraints()) {
      if ((on_any_device && ReadsLimits(constraint)) || bindings.Holds(constraint)) continue;
      throw BadInput(
          fmt::format("the baseline breaks the constraint \"{}\"{}", constraint.expression().text(),
                      workload.empty() ? "" : " for " + ToText(workload)),
          "baseline");
    }
  }
}

// Tries each computed fill at both its ends, since the worker would find a fault in it only later.
void RequireFills(const ResolvedConfig& resolved) {
  for (const ResolvedArgument& argument : resolved.arguments) {
    const auto* computed = std::get_if<ComputedContents>(&argument.contents);
    if (computed == nullptr || argument.count == 0) continue;
    Scope scope = computed->constants;
    for (const std::uint64_t index : {std::uint64_t{0}, argument.count - 1}) {
      scope.Set("i", static_cast<std::int64_t>(index));
      (void)computed->expression.EvaluateNumber(scope);
    }
  }
}

std::optional<Error> FailureToResolve(const Plan& plan, const JobModel& model, const Values& config,
                                      const WorkloadGroup& group, const Values& limits) {
  for (const Values& workload : group.workloads) {
    try {
      RequireFills(plan.Resolve(config, workload, limits));
      model.scoring.RequireComputable(model.Bind(config, workload, limits));
      if (plan.verification() == v1::VERIFICATION_REFERENCE) {
        (void)plan.ResolveReference(config, workload, limits);
      }
    } catch (const Error& error) {
      Values values = config;
      values.insert(workload.begin(), workload.end());
      if (values.empty()) return error;
      return BadInput(fmt::format("{} (with {})", error.what(), ToText(values)), error.field());
    }
  }
  return std::nullopt;
}

// Unless some config resolves, the fault is the job's rather than a config's.
void RequireRunnable(const Plan& plan, const JobModel& model, const Space& space,
                     const WorkloadGroup& group, const Values& limits) {
  const std::optional<Error> failure = FailureToResolve(
      plan, model, plan.baseline().value_or(space.ConfigOf(space.At(0))), group, limits);
  if (!failure) return;
  const std::uint64_t tries =
      plan.baseline() ? 1 : std::min(space.size(), kConfigsTriedForOneThatResolves);
  Random random(0);
  for (std::uint64_t i = 1; i < tries; ++i) {
    const Point point = tries == space.size() ? space.At(i) : space.Sample(random);
    if (!FailureToResolve(plan, model, space.ConfigOf(point), group, limits)) return;
  }
  throw Error(*failure);
}

}  // namespace

Plan::Plan(v1::Job job) : model_(std::make_shared<const JobModel>(std::move(job))) {}

const v1::Job& Plan::job() const { return model_->job; }
const std::string& Plan::name() const { return model_->name; }
const std::string& Plan::profile() const { return model_->profiles[goal_]; }
const v1::Objective& Plan::objective() const { return model_->scoring.objective(goal_); }
const std::string& Plan::kernel_hash() const { return model_->kernel_hash; }
const std::string& Plan::language() const { return job().kernel().language(); }
v1::Verification Plan::verification() const { return model_->verification; }
bool Plan::compares_with_baseline() const { return model_->compares_with_baseline; }
const std::optional<Values>& Plan::baseline() const { return model_->baseline; }
const std::vector<WorkloadGroup>& Plan::groups() const { return model_->problem.groups(); }
const std::vector<std::string>& Plan::permissions() const { return model_->permissions; }
bool Plan::needs_sensors() const { return model_->scoring.needs_sensors(); }
bool Plan::objective_reads_sensors() const { return model_->scoring.reads_sensors(goal_); }

const v1::Objective* Plan::second_objective() const {
  return job().has_second_objective() ? &model_->scoring.objective(1 - goal_) : nullptr;
}

Plan Plan::WithObjectivesSwapped() const {
  if (second_objective() == nullptr) throw Error(Error::Code::kInternal, "there is one objective");
  Plan swapped = *this;
  swapped.goal_ = 1 - goal_;
  return swapped;
}

Space Plan::SpaceFor(const WorkloadGroup& group, const Values& limits) const {
  return model_->problem.SpaceFor(group, limits);
}

Space Plan::CheckedSpaceFor(const WorkloadGroup& group, const Values& limits) const {
  Space space = SpaceFor(group, limits);
  RequireBaselineInSpace(*model_, group, limits, /*on_any_device=*/false);
  RequireRunnable(*this, *model_, space, group, limits);
  return space;
}

void Plan::CheckWithoutDevice() const {
  for (const WorkloadGroup& group : groups() | std::views::take(kGroupsCheckedWithoutDevice)) {
    const Space space = model_->problem.SpaceOnAnyDevice(group);
    RequireBaselineInSpace(*model_, group, TypicalGpuLimits(), /*on_any_device=*/true);
    RequireRunnable(*this, *model_, space, group, TypicalGpuLimits());
  }
}

bool Plan::Admits(const Values& config, const WorkloadGroup& group, const Values& limits) const {
  try {
    return std::ranges::all_of(group.workloads, [&](const Values& workload) {
      const Bindings bindings = model_->Bind(config, workload, limits);
      return std::ranges::all_of(model_->problem.constraints(),
                                 [&](const Formula& rule) { return bindings.Holds(rule); });
    });
  } catch (const Error&) {
    return false;
  }
}

std::uint64_t Plan::TrialBudget(std::uint64_t space_size) const {
  const v1::Search& search = job().search();
  if (search.has_max_configs()) {
    space_size = std::min(space_size, static_cast<std::uint64_t>(search.max_configs()));
  }
  if (search.has_max_trials()) {
    return std::min(space_size, static_cast<std::uint64_t>(search.max_trials()));
  }
  const bool implies_all = search.has_max_time() || search.has_max_configs() ||
                           CanonicalStrategyName(search.strategy()) == "brute_force";
  if (search.level() == v1::LEVEL_MAX || (search.level() == v1::LEVEL_UNSPECIFIED && implies_all)) {
    return space_size;
  }
  return std::min(space_size, search.level() == v1::LEVEL_BASIC ? kBasicTrials : kAggressiveTrials);
}

ResolvedConfig Plan::Resolve(const Values& config, const Values& workload,
                             const Values& limits) const {
  const Bindings bindings = model_->Bind(config, workload, limits);
  ResolvedConfig resolved = model_->ResolveRun(model_->kernel, config, bindings);
  if (model_->kernel) resolved.build = model_->kernel->ResolveBuild(bindings, resolved.arguments);
  return resolved;
}

ResolvedConfig Plan::ResolveReference(const Values& baseline, const Values& workload,
                                      const Values& limits) const {
  if (!model_->reference) throw Error(Error::Code::kInternal, "the job has no reference");
  const Bindings bindings = model_->Bind(baseline, workload, limits);
  ResolvedConfig resolved = model_->ResolveRun(model_->reference, baseline, bindings);
  resolved.build = model_->reference->ResolveBuild(bindings, resolved.arguments);
  return resolved;
}

std::map<std::string, double> Plan::Metrics(const v1::Measurement& measurement,
                                            const Values& config, const Values& workload,
                                            const Values& limits) const {
  return model_->scoring.Metrics(measurement, model_->problem.Bind(config, workload, limits));
}

std::optional<double> Plan::ObjectiveAt(double time_ms, const v1::Measurement& measurement,
                                        const Values& config, const Values& workload,
                                        const Values& limits) const {
  return model_->scoring.ObjectiveAt(goal_, time_ms, measurement,
                                     model_->problem.Bind(config, workload, limits));
}

std::optional<Breach> Plan::FindBreach(const v1::Measurement& measurement, const Values& config,
                                       const Values& workload, const Values& limits) const {
  if (job().require().empty()) return std::nullopt;
  return model_->scoring.FindBreach(measurement, model_->problem.Bind(config, workload, limits));
}

bool Plan::FastestWins(const Values& workload, const Values& limits) const {
  return job().require().empty() && RanksByTime(workload, limits);
}

bool Plan::RanksByTime(const Values& workload, const Values& limits) const {
  return model_->scoring.RanksByTime(model_->problem.Bind({}, workload, limits));
}

}  // namespace tunefleet
