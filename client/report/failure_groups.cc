#include "client/report/failure_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostListedValues = 3;
constexpr double kChanceOfTrait = 0.05;
constexpr double kCommonestTrait = 0.5;  // What more of the trials have tells little.

// Nothing if the values are too many to list, and are not a run of numbers.
std::optional<std::string> TraitText(const Parameter& parameter,
                                     const std::set<std::uint32_t>& indices) {
  const Value& lowest = parameter.values[*indices.begin()];
  const Value& highest = parameter.values[*indices.rbegin()];
  if (indices.size() > kMostListedValues) {
    if (*indices.rbegin() - *indices.begin() >= indices.size() || !AsNumber(highest)) {
      return std::nullopt;
    }
    return fmt::format("{} from {} to {}", parameter.name, ToText(lowest), ToText(highest));
  }
  std::string text = parameter.name + "=" + ToText(lowest);
  for (const std::uint32_t index : indices) {
    if (index == *indices.begin()) continue;
    text += (index == *indices.rbegin() ? " or " : ", ") + ToText(parameter.values[index]);
  }
  return text;
}

void FindTraits(FailureGroup& group, const ShownSearch& search) {
  std::vector<std::set<std::uint32_t>> used(search.parameters.size());
  for (const ShownTrial& trial : search.trials) {
    if (trial.cause != group.cause) continue;
    for (std::size_t p = 0; p < used.size(); ++p) used[p].insert(trial.point[p]);
  }
  std::vector<bool> matches(search.trials.size(), true);
  for (std::size_t p = 0; p < used.size(); ++p) {
    const std::optional<std::string> text = TraitText(search.parameters[p], used[p]);
    if (!text || used[p].size() == search.parameters[p].values.size()) continue;
    const auto has_trait = [&](const ShownTrial& trial) {
      return used[p].contains(trial.point[p]);
    };
    const auto holders = static_cast<std::size_t>(std::ranges::count_if(search.trials, has_trait));
    const double share = static_cast<double>(holders) / static_cast<double>(search.trials.size());
    // Any few trials have a few values, so only those beyond that number are evidence.
    const double chance = std::pow(share, static_cast<double>(group.count - used[p].size()));
    if ((chance > kChanceOfTrait || share > kCommonestTrait) && holders > group.count) continue;
    group.traits.push_back(*text);
    for (std::size_t t = 0; t < matches.size(); ++t) {
      matches[t] = matches[t] && has_trait(search.trials[t]);
    }
  }
  group.others_with_traits = std::ranges::count(matches, true) - group.count;
}

}  // namespace

std::vector<FailureGroup> GroupFailures(const ShownSearch& search, std::size_t most) {
  std::vector<FailureGroup> groups(search.causes.size());
  for (std::size_t t = 0; t < search.trials.size(); ++t) {
    const std::optional<std::size_t>& cause = search.trials[t].cause;
    if (!cause) continue;
    if (groups[*cause].count == 0) groups[*cause] = {.cause = *cause, .example = t};
    ++groups[*cause].count;
  }
  std::erase_if(groups, [](const FailureGroup& group) { return group.count == 0; });
  std::ranges::stable_sort(groups, std::greater(), &FailureGroup::count);
  if (groups.size() > most) groups.resize(most);
  for (FailureGroup& group : groups) {
    if (group.count > 1) FindTraits(group, search);
  }
  return groups;
}

}  // namespace tunefleet::client
