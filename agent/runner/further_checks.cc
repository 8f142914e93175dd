#include "agent/runner/further_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "agent/verify/other_data.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/values.h"

namespace tunefleet::agent {
namespace {

using CheckMs = std::chrono::duration<double, std::milli>;

// Neighbours that are not small get this share of the final's time, or this long if that is more.
constexpr double kNeighbourShare = 0.25;
constexpr double kLeastNeighbourMs = 2000;

bool HasMetric(const v1::Measurement& measurement, const char* name) {
  return measurement.metrics().contains(name);
}

bool IsMachineError(const v1::Measurement& measurement) {
  return measurement.status() == v1::TRIAL_STATUS_MACHINE_ERROR;
}

}  // namespace

// A reference that has run once need not be waited for as long, should it hang on these data.
TimeLimits FurtherChecks::ReferenceLimits(const CompiledReference& reference) const {
  TimeLimits limits = TimeLimits::OfReference(context_.plan.job().measure(), reference.device);
  limits.launch = std::min(limits.launch, TimeLimits::Of({}, reference.device, source_ms_).launch);
  return limits;
}

std::optional<v1::Measurement> FurtherChecks::OnOtherData(
    const CompiledConfig& compiled, const CompiledConfig& baseline,
    const std::optional<CompiledReference>& reference, OtherOutputs& outputs, bool only_signed) {
  const v1::Verification verification = context_.plan.verification();
  if (verification != v1::VERIFICATION_BASELINE && verification != v1::VERIFICATION_REFERENCE) {
    return std::nullopt;
  }
  const std::vector<ResolvedArgument> arguments =
      context_.plan.Resolve(compiled.config, context_.workload, context_.device.limits).arguments;
  const bool widens =
      std::ranges::any_of(arguments, TurnsSigned) || std::ranges::any_of(arguments, TakesAllBytes);
  if (!widens && (only_signed || std::ranges::none_of(arguments, IsRandom))) return std::nullopt;

  RunContext other = context_;
  other.extremes_last = true;
  other.own_data_outputs = context_.right_outputs;
  if (!outputs.tried) {
    TempDir folder = context_.NewFolder();
    other.right_outputs = folder.path();
    v1::Measurement recorded = reference
                                   ? RecordReference(worker_, other, baseline.config, *reference,
                                                     ReferenceLimits(*reference))
                                   : RunUntimed(worker_, other, baseline, /*record=*/true, limits_);
    if (IsMachineError(recorded)) return recorded;
    outputs.tried = true;
    if (IsOk(recorded)) outputs.folder = std::move(folder);
    if (IsOk(recorded) && !reference && compiled.config == baseline.config) return recorded;
  }
  if (!outputs.folder) return std::nullopt;

  other.right_outputs = outputs.folder->path();
  v1::Measurement outcome = RunUntimed(worker_, other, compiled, /*record=*/false, limits_);
  if (IsOk(outcome) || IsMachineError(outcome)) return outcome;
  if (std::ranges::any_of(arguments, TurnsSigned)) {
    outcome.set_message(
        fmt::format("with inputs from -1 to 1, {}; if the kernel never meets negative ones, say so "
                    "with fill: {{random: [0, 1]}}",
                    outcome.message()));
  } else if (widens) {
    outcome.set_message(
        fmt::format("with bytes of any value, {}; if the kernel never meets those, give its inputs "
                    "a range, as with fill: {{random: [0, 100]}}",
                    outcome.message()));
  } else {
    outcome.set_message("with other random inputs, " + outcome.message());
  }
  return outcome;
}

FurtherChecks::Outcomes FurtherChecks::OnNeighbour(const NeighbourTask& neighbour,
                                                   const Values& baseline,
                                                   std::span<const v1::Measurement> results) {
  const TempDir folder = context_.NewFolder();
  RunContext context{context_.job,        context_.plan, context_.device,  neighbour.workload,
                     context_.before_run, context_.stop, context_.options, folder.path()};
  context.extremes_last = true;
  const auto& reference = neighbour.reference;
  if (reference &&
      !IsOk(RecordReference(worker_, context, baseline, *reference, ReferenceLimits(*reference)))) {
    return {};
  }

  // Without a reference, the first contender that shows no fault by itself gives the right outputs.
  Outcomes outcomes;
  bool recorded = reference.has_value();
  bool trusted = recorded;
  std::vector<TempDir> attempts;  // Workers keep right outputs by their folder.
  for (const auto& [index, compiled] : neighbour.contenders) {
    if (!IsOk(results[index])) continue;
    if (!recorded) context.right_outputs = attempts.emplace_back(context_.NewFolder()).path();
    v1::Measurement outcome = RunUntimed(worker_, context, compiled, !recorded, limits_);
    if (!recorded && HasMetric(outcome, "unwritten_elements") &&
        !HasMetric(results[index], "unwritten_elements")) {
      outcome = Failed(v1::TRIAL_STATUS_WRONG_RESULT,
                       fmt::format("{:.0f} of its output elements were never written",
                                   outcome.metrics().at("unwritten_elements")));
    }
    if (!recorded && IsOk(outcome)) {
      recorded = true;
      trusted = index == 0 && context_.plan.baseline();
    }
    if (!IsMachineError(outcome)) outcomes.emplace_back(index, std::move(outcome));
  }
  // It may be the number of a mode that the kernel does not have.
  if (!recorded && !neighbour.resizes) return {};

  const auto rival = std::ranges::find_if(outcomes, [&](const auto& each) {
    return trusted ? HasMetric(each.second, "overwritten_elements") : each.second.disagrees();
  });
  if (rival == outcomes.end()) return outcomes;
  const v1::Measurement doubt = Failed(
      v1::TRIAL_STATUS_WRONG_RESULT,
      fmt::format("the configs disagree there, and nothing tells which is right: with {}, {}",
                  ToText(neighbour.contenders.at(rival->first).config), rival->second.message()));
  for (auto& [index, outcome] : outcomes) {
    if (IsOk(outcome)) outcome = doubt;
  }
  return outcomes;
}

void FurtherChecks::OnNeighbours(const FinalTask& task, std::span<v1::Measurement> results) {
  const double most_ms =
      std::max(kLeastNeighbourMs, kNeighbourShare * CheckMs(task.max_time).count());
  const auto start = std::chrono::steady_clock::now();
  for (const NeighbourTask& neighbour : task.neighbours) {
    const double spent_ms = CheckMs(std::chrono::steady_clock::now() - start).count();
    const bool is_first = &neighbour == task.neighbours.data();
    if (!neighbour.small && !is_first && spent_ms + source_ms_ > most_ms) return;
    for (const auto& [index, outcome] :
         OnNeighbour(neighbour, task.contenders.front().config, results)) {
      v1::NeighbourCheck& check = *results[index].add_neighbours();
      *check.mutable_workload() = ToProto(neighbour.workload);
      check.set_status(outcome.status());
      check.set_message(outcome.message());
    }
  }
}

}  // namespace tunefleet::agent
