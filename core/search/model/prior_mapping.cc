#include "core/search/model/prior_mapping.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_set>
#include <utility>

namespace tunefleet {
namespace {

struct MappedValue {
  std::uint32_t index = 0;
  double gap = 0;  // 0 for an equal value.
};

std::optional<MappedValue> NearestValue(const std::vector<Value>& values, const Value& wanted) {
  const std::optional<double> target = AsNumber(wanted);
  std::optional<MappedValue> nearest;
  for (std::uint32_t index = 0; index < values.size(); ++index) {
    if (values[index] == wanted) return MappedValue{index, 0};
    const std::optional<double> number = AsNumber(values[index]);
    if (!number || !target) continue;
    const double gap = *number > 0 && *target > 0 ? std::abs(std::log(*number / *target))
                                                  : std::abs(*number - *target);
    if (!nearest || gap < nearest->gap) nearest = {index, gap};
  }
  return nearest;
}

// The parameter's value for each trial, where there is one.
std::vector<std::optional<MappedValue>> MapColumn(const Prior& prior, const Parameter& parameter) {
  std::map<Value, std::optional<MappedValue>> known;
  std::vector<std::optional<MappedValue>> column(prior.trials.size());
  for (std::size_t row = 0; row < column.size(); ++row) {
    const Values& config = prior.trials[row].config;
    const auto given = config.find(parameter.name);
    if (given == config.end()) continue;
    const auto [entry, added] = known.try_emplace(given->second);
    if (added) entry->second = NearestValue(parameter.values, given->second);
    column[row] = entry->second;
  }
  return column;
}

struct MappedTrial {
  Outcome outcome;
  double gap = 0;
  bool usable = true;
};

// Of the trials that fall on one point, the nearest speaks for it, and then the best.
std::vector<Outcome> DistinctOutcomes(std::vector<MappedTrial> trials) {
  std::ranges::stable_sort(trials, {}, [](const MappedTrial& trial) {
    return std::pair(trial.gap, trial.outcome.cost);
  });
  std::vector<Outcome> outcomes;
  std::unordered_set<Point, PointHash> taken;
  for (auto& [outcome, gap, usable] : trials) {
    if (!usable || (gap > 0 && outcome.cost == kFailedCost)) continue;
    if (taken.insert(outcome.point).second) outcomes.push_back(std::move(outcome));
  }
  std::ranges::stable_sort(outcomes, {}, &Outcome::cost);
  return outcomes;
}

}  // namespace

MappedPrior MapPrior(const Prior& prior, const std::vector<Parameter>& parameters) {
  std::vector<MappedTrial> trials;
  for (const auto& [config, cost] : prior.trials) {
    trials.push_back({{{}, cost && std::isfinite(*cost) ? *cost : kFailedCost}});
  }
  std::vector<bool> unknown;
  for (const Parameter& parameter : parameters) {
    const auto column = MapColumn(prior, parameter);
    const bool known = std::ranges::any_of(column, [](auto value) { return value.has_value(); });
    unknown.push_back(!known);
    for (std::size_t row = 0; row < trials.size(); ++row) {
      const MappedValue value = column[row].value_or(MappedValue{});
      trials[row].outcome.point.push_back(value.index);
      trials[row].gap += value.gap;
      trials[row].usable &= !known || column[row].has_value();
    }
  }
  return {DistinctOutcomes(std::move(trials)), std::move(unknown)};
}

}  // namespace tunefleet
