#include "client/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

using Toolkits = std::map<std::string, std::set<std::string>>;  // By device.
using TargetName = std::pair<std::string, std::string>;

Toolkits ToolkitsOf(const std::vector<SideResult>& side) {
  Toolkits toolkits;
  for (const SideResult& result : side) toolkits[result.device].insert(result.toolkit);
  return toolkits;
}

bool HasOneProfile(const std::vector<SideResult>& side) {
  return std::ranges::all_of(
      side, [&](const SideResult& each) { return each.profile == side[0].profile; });
}

// The old target that a new one is set against, if any.
std::optional<TargetName> Counterpart(const TargetName& target, const Toolkits& before,
                                      const Toolkits& after) {
  auto device = before.find(target.first);
  if (device == before.end()) {
    const auto is_old = [&](const auto& entry) { return before.contains(entry.first); };
    if (before.empty() || std::ranges::any_of(after, is_old)) return std::nullopt;
    if (before.size() > 1) {
      std::vector<std::string> names;
      for (const auto& entry : before) names.push_back(entry.first);
      throw BadInput(
          fmt::format("\"{}\" could be set against \"{}\"; choose with --device OLD --device NEW",
                      target.first, fmt::join(names, "\" or \"")));
    }
    device = before.begin();
  }
  const std::set<std::string>& toolkits = device->second;
  if (toolkits.contains(target.second)) return TargetName(device->first, target.second);
  if (toolkits.size() == 1) return TargetName(device->first, *toolkits.begin());
  throw BadInput(fmt::format(
      "on {}, \"{}\" could be set against \"{}\"; choose with --toolkit OLD --toolkit NEW",
      device->first, target.second, fmt::join(toolkits, "\" or \"")));
}

// What is judged, as a cost. An objective has no interval of its own, so it borrows the time's.
Estimate CostOf(const SideResult& result, bool by_objective) {
  if (!by_objective) return result.time_ms;
  const double cost = result.maximize ? 1 / *result.objective_value : *result.objective_value;
  const double scale = cost / result.time_ms.median;
  return {.median = cost, .low = result.time_ms.low * scale, .high = result.time_ms.high * scale};
}

void Judge(ComparedPair& pair, double threshold) {
  const bool had_winner = pair.before && pair.before->config;
  if (!pair.after || !pair.after->config) {
    pair.verdict = had_winner ? Verdict::kLost : Verdict::kFailed;
    return;
  }
  if (!had_winner) {
    pair.verdict = Verdict::kNew;
    return;
  }
  const SideResult& before = *pair.before;
  const SideResult& after = *pair.after;
  const bool by_objective = before.objective == after.objective &&
                            before.maximize == after.maximize && before.objective_value > 0.0 &&
                            after.objective_value > 0.0;
  if (by_objective) pair.metric = after.objective;
  const Estimate old_cost = CostOf(before, by_objective);
  const Estimate new_cost = CostOf(after, by_objective);
  pair.slowdown = {.median = new_cost.median / old_cost.median,
                   .low = new_cost.low / old_cost.high,
                   .high = new_cost.high / old_cost.low};
  const double limit = 1 + threshold;
  if (pair.slowdown.low > limit) {
    pair.verdict = Verdict::kSlower;
  } else if (pair.slowdown.high < 1 / limit) {
    pair.verdict = Verdict::kFaster;
  } else if (pair.slowdown.median > limit || pair.slowdown.median < 1 / limit) {
    pair.verdict = Verdict::kUnclear;
  }
}

}  // namespace

const char* VerdictWord(Verdict verdict) {
  constexpr const char* kWords[] = {"same", "faster", "slower", "unclear", "lost", "new", "failed"};
  return kWords[static_cast<std::size_t>(verdict)];
}

std::int64_t Comparison::Count(Verdict verdict) const {
  return std::ranges::count(pairs, verdict, &ComparedPair::verdict);
}

std::int64_t Comparison::compared() const {
  return std::ssize(pairs) - Count(Verdict::kLost) - Count(Verdict::kNew) - Count(Verdict::kFailed);
}

bool Comparison::passed() const {
  return compared() > 0 &&
         Count(Verdict::kSlower) + Count(Verdict::kLost) + Count(Verdict::kFailed) == 0;
}

Comparison Compare(const std::vector<SideResult>& before, const std::vector<SideResult>& after,
                   double threshold) {
  const Toolkits old_toolkits = ToolkitsOf(before);
  const Toolkits new_toolkits = ToolkitsOf(after);
  const bool any_profile = HasOneProfile(before) && HasOneProfile(after);
  using Key = std::tuple<TargetName, Values, std::string>;
  const auto key_of = [&](const TargetName& target, const SideResult& result) {
    return Key(target, result.workload, any_profile ? "" : result.profile);
  };
  std::map<Key, const SideResult*> old_results;
  for (const SideResult& old : before) old_results[key_of({old.device, old.toolkit}, old)] = &old;

  Comparison comparison{.threshold = threshold, .pairs = {}};
  std::set<const SideResult*> paired;
  for (const SideResult& result : after) {
    ComparedPair& pair = comparison.pairs.emplace_back();
    pair.after = result;
    const auto target = Counterpart({result.device, result.toolkit}, old_toolkits, new_toolkits);
    if (!target) continue;
    if (const auto old = old_results.find(key_of(*target, result)); old != old_results.end()) {
      pair.before = *old->second;
      paired.insert(old->second);
    }
  }
  for (const SideResult& old : before) {
    if (old.config && !paired.contains(&old)) comparison.pairs.emplace_back().before = old;
  }
  for (ComparedPair& pair : comparison.pairs) Judge(pair, threshold);
  return comparison;
}

}  // namespace tunefleet::client
