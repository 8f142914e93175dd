#include "agent/runner/further_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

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
  if (reference && !IsOk(context.RunReference(*reference, /*is_right=*/true))) return {};

  // The first contender that shows no fault by itself gives the right outputs that no reference
  // has.
  Outcomes outcomes;
  bool recorded = !context.plan.compares_with_baseline();
  bool trusted = recorded;
  for (const auto& [index, compiled] : neighbour.contenders) {
    if (!IsOk(results[index])) continue;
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
  if (!recorded && !reference && !neighbour.resizes) return {};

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

// Fills in the record for the data of `other`, unless the machine fails: it returns that failure.
std::optional<v1::Measurement> RecordOtherData(RunContext other) {
  TempDir folder = other.NewFolder();
  other.right_outputs = folder.path();
  v1::Measurement outcome = other.reference
                                ? other.RunReference(*other.reference, /*is_right=*/true)
                                : other.RunUntimed(other.baseline, /*is_right=*/true);
  const bool needs_baseline =
      IsOk(outcome) && other.reference && other.plan.compares_with_baseline();
  if (needs_baseline) outcome = other.RunUntimed(other.baseline, /*is_right=*/true);
  if (IsMachineError(outcome)) return outcome;
  BaselineRecord::OtherData& record = other.record.other_data[other.data_set];
  if (IsOk(outcome)) {
    record.folder = std::move(folder);
  } else if (needs_baseline) {
    outcome.clear_disagrees();
    record.baseline_failure = outcome;
  }
  return std::nullopt;
}

// `message` is about a fault on `data`.
std::string WithOtherRange(const std::string& message, DataSet data,
                           const std::vector<ResolvedArgument>& arguments) {
  const auto changes = [&](bool integers) {
    return std::ranges::any_of(arguments, [&](const ResolvedArgument& argument) {
      return HasOtherRange(argument, data) && IsInteger(argument.type) == integers;
    });
  };
  if (changes(/*integers=*/false)) {
    return fmt::format(
        "with inputs from -1 to {}, {}; if the kernel never meets negative ones, say so with "
        "fill: {{random: [0, 1]}}",
        data == DataSet::kNegative ? 0 : 1, message);
  }
  if (!changes(/*integers=*/true)) return "with other random inputs, " + message;
  return fmt::format(
      "with bytes of any value, {}; if the kernel never meets those, give its inputs a range, as "
      "with fill: {{random: [0, 100]}}",
      message);
}

std::optional<v1::Measurement> CheckOn(DataSet data, RunContext other,
                                       const CompiledConfig& compiled,
                                       const std::vector<ResolvedArgument>& arguments) {
  other.data_set = data;
  other.extremes_last = data == DataSet::kSigned;
  if (!other.record.other_data.contains(data)) {
    if (auto failure = RecordOtherData(other)) return failure;
  }
  const BaselineRecord::OtherData& record = other.record.other_data.at(data);
  std::optional<v1::Measurement> outcome;
  if (compiled.config == other.baseline.config) outcome = record.baseline_failure;
  if (record.folder) {
    other.right_outputs = record.folder->path();
    other.after_own_data = data == DataSet::kSigned;
    outcome = other.RunUntimed(compiled, /*is_right=*/false);
  }
  if (!outcome || IsOk(*outcome) || IsMachineError(*outcome)) return outcome;
  if (std::exchange(other.after_own_data, false)) {
    v1::Measurement afresh = other.RunUntimed(compiled, /*is_right=*/false);
    if (IsOk(afresh)) {
      outcome->set_message(fmt::format(
          "after a call with other inputs, {}; if it may keep an input from one call to the next, "
          "give that a file or a fill that is not random",
          outcome->message()));
      return outcome;
    }
    if (!IsMachineError(afresh)) outcome = std::move(afresh);
  }
  outcome->set_message(WithOtherRange(outcome->message(), data, arguments));
  return outcome;
}

}  // namespace

std::optional<v1::Measurement> CheckOnOtherData(const RunContext& context,
                                                const CompiledConfig& compiled,
                                                bool only_other_ranges) {
  const v1::Verification verification = context.plan.verification();
  if (verification != v1::VERIFICATION_BASELINE && verification != v1::VERIFICATION_REFERENCE) {
    return std::nullopt;
  }
  const std::vector<ResolvedArgument> arguments =
      context.plan.Resolve(compiled.config, context.workload, context.device.limits).arguments;
  std::optional<v1::Measurement> first;
  for (const DataSet data : {DataSet::kSigned, DataSet::kNegative}) {
    const auto differs = [&](const ResolvedArgument& argument) {
      return data == DataSet::kSigned && !only_other_ranges ? IsRandom(argument)
                                                            : HasOtherRange(argument, data);
    };
    if (std::ranges::none_of(arguments, differs)) continue;
    std::optional<v1::Measurement> outcome = CheckOn(data, context, compiled, arguments);
    if (outcome && !IsOk(*outcome)) return outcome;
    if (data == DataSet::kSigned) first = std::move(outcome);
  }
  return first;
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
