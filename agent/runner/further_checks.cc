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

using Outcomes = std::vector<std::pair<std::size_t, v1::Measurement>>;  // By contender.

Outcomes CheckOnNeighbour(RunContext context, const NeighbourTask& neighbour,
                          std::span<const v1::Measurement> results) {
  const TempDir folder = context.NewFolder();
  context.workload = neighbour.workload;
  context.right_outputs = folder.path();
  context.source.reset();
  context.extremes_last = true;
  const auto& reference = neighbour.reference;
  if (reference && !IsOk(context.RecordReference(*reference))) return {};

  // Without a reference, the first contender that shows no fault by itself gives the right outputs.
  Outcomes outcomes;
  bool recorded = reference.has_value();
  bool trusted = recorded;
  std::vector<TempDir> attempts;  // Workers keep right outputs by their folder.
  for (const auto& [index, compiled] : neighbour.contenders) {
    if (!IsOk(results[index])) continue;
    if (!recorded) context.right_outputs = attempts.emplace_back(context.NewFolder()).path();
    v1::Measurement outcome = context.RunUntimed(compiled, !recorded);
    if (!recorded && HasMetric(outcome, "unwritten_elements") &&
        !HasMetric(results[index], "unwritten_elements")) {
      outcome = Failed(v1::TRIAL_STATUS_WRONG_RESULT,
                       fmt::format("{:.0f} of its output elements were never written",
                                   outcome.metrics().at("unwritten_elements")));
    }
    if (!recorded && IsOk(outcome)) {
      recorded = true;
      trusted = index == 0 && context.plan.baseline();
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

}  // namespace

std::optional<v1::Measurement> CheckOnOtherData(const RunContext& context,
                                                const CompiledConfig& compiled, bool only_signed) {
  const v1::Verification verification = context.plan.verification();
  if (verification != v1::VERIFICATION_BASELINE && verification != v1::VERIFICATION_REFERENCE) {
    return std::nullopt;
  }
  const std::vector<ResolvedArgument> arguments =
      context.plan.Resolve(compiled.config, context.workload, context.device.limits).arguments;
  const bool widens =
      std::ranges::any_of(arguments, TurnsSigned) || std::ranges::any_of(arguments, TakesAllBytes);
  if (!widens && (only_signed || std::ranges::none_of(arguments, IsRandom))) return std::nullopt;

  RunContext other = context;
  other.extremes_last = true;
  other.own_data_outputs = context.right_outputs;
  BaselineRecord& record = context.record;
  if (!record.other_data_tried) {
    TempDir folder = context.NewFolder();
    other.right_outputs = folder.path();
    v1::Measurement recorded = context.reference
                                   ? other.RecordReference(*context.reference)
                                   : other.RunUntimed(context.baseline, /*is_right=*/true);
    if (IsMachineError(recorded)) return recorded;
    record.other_data_tried = true;
    if (IsOk(recorded)) record.other_data_folder = std::move(folder);
    if (IsOk(recorded) && !context.reference && compiled.config == context.baseline.config)
      return recorded;
  }
  if (!record.other_data_folder) return std::nullopt;

  other.right_outputs = record.other_data_folder->path();
  v1::Measurement outcome = other.RunUntimed(compiled, /*is_right=*/false);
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

void CheckOnNeighbours(const RunContext& context, const FinalTask& task,
                       std::span<v1::Measurement> results) {
  const double most_ms =
      std::max(kLeastNeighbourMs, kNeighbourShare * CheckMs(task.max_time).count());
  const double source_ms =
      context.record.reference_ms.value_or(context.record.launch_ms.value_or(0));
  const auto start = std::chrono::steady_clock::now();
  for (const NeighbourTask& neighbour : task.neighbours) {
    const double spent_ms = CheckMs(std::chrono::steady_clock::now() - start).count();
    const bool is_first = &neighbour == task.neighbours.data();
    if (!neighbour.small && !is_first && spent_ms + source_ms > most_ms) return;
    for (const auto& [index, outcome] : CheckOnNeighbour(context, neighbour, results)) {
      v1::NeighbourCheck& check = *results[index].add_neighbours();
      *check.mutable_workload() = ToProto(neighbour.workload);
      check.set_status(outcome.status());
      check.set_message(outcome.message());
    }
  }
}

}  // namespace tunefleet::agent
