#include "core/search/cover_proposer.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "core/search/cover.h"
#include "core/search/kinds.h"
#include "core/search/shuffled_space.h"

namespace tunefleet {
namespace {

// A third of the search, unless that is very long.
std::size_t ConfigsBeforeGrouping(const JointSetup& setup) {
  std::uint64_t configs = setup.max_configs.value_or(UINT64_MAX);
  for (const JointMember& member : setup.members) configs = std::min(configs, member.budget);
  return std::clamp<std::uint64_t>(configs / 3, 12, 100);
}

}  // namespace

CoverProposer::CoverProposer(const JointSetup& setup, std::span<const History> histories,
                             const Options& options, Random& random)
    : setup_(setup),
      histories_(histories),
      options_(options),
      random_(random),
      regroup_at_(ConfigsBeforeGrouping(setup)) {}

std::optional<Point> CoverProposer::Propose(std::span<const Point> configs) {
  if (configs.size() >= regroup_at_) Regroup(configs);
  if (groups_.empty()) return std::nullopt;
  Group& group = *groups_[turn_++ % groups_.size()];
  CatchUp(group, configs);
  if (group.history.started().size() >= group.space.size()) return std::nullopt;
  return group.model->Propose();
}

void CoverProposer::Regroup(std::span<const Point> configs) {
  regroup_at_ = configs.size() + configs.size() / 4;
  groups_.clear();
  lowest_costs_.clear();
  std::vector<double> weights;
  for (std::size_t member = 0; member < histories_.size(); ++member) {
    const std::vector<Outcome> leaders = histories_[member].Leaders(1);
    lowest_costs_.push_back(leaders.empty() ? kFailedCost : leaders.front().cost);
    weights.push_back(setup_.members[member].weight);
  }
  CostTable table;
  for (const Point& point : configs) {
    auto& row = table.emplace_back();
    for (std::size_t member = 0; member < histories_.size(); ++member) {
      row.push_back(Slowdown(member, point));
    }
  }
  const std::vector<Cover> covers = ChooseCovers(table, weights, *setup_.at_most);
  if (covers.empty()) return;

  // Members that the cover leaves out join every group, so that each looks for a way to serve them.
  const auto& serving = covers.back().serving;
  std::map<std::size_t, std::vector<std::size_t>> served;
  for (std::size_t member = 0; member < serving.size(); ++member) {
    if (serving[member]) served[*serving[member]].push_back(member);
  }
  for (const auto& [row, members] : served) {
    Group& group = *groups_.emplace_back(
        std::make_unique<Group>(Group{members, CommonSpace(members, configs)}));
    for (std::size_t member = 0; member < serving.size(); ++member) {
      if (!serving[member]) group.members.push_back(member);
    }
    group.model = AutoKind().make({group.space, group.history, random_, regroup_at_}, options_, {});
  }
}

// Of a large space that the members' constraints cut down, a sample.
Space CoverProposer::CommonSpace(const std::vector<std::size_t>& members,
                                 std::span<const Point> configs) const {
  constexpr std::uint64_t kProbes = 256;
  constexpr std::uint64_t kMostListed = 8192;
  const auto size_of = [&](std::size_t member) { return setup_.members[member].space->size(); };
  const Space& smallest = *setup_.members[std::ranges::min(members, {}, size_of)].space;
  const auto common = [&](const Point& point) {
    return std::ranges::all_of(
        members, [&](std::size_t member) { return setup_.members[member].space->Contains(point); });
  };
  std::uint64_t probes = 0;
  while (probes < kProbes && common(smallest.Sample(random_))) ++probes;
  if (probes == kProbes) return smallest;

  std::set<Point> points;
  std::ranges::copy_if(configs, std::inserter(points, points.end()), common);
  ShuffledSpace shuffled(smallest, random_.Next());
  for (std::uint64_t drawn = 0; drawn < std::min(smallest.size(), kMostListed); ++drawn) {
    if (const Point point = *shuffled.Next(); common(point)) points.insert(point);
  }
  return {smallest.parameters(), std::vector(points.begin(), points.end())};
}

void CoverProposer::CatchUp(Group& group, std::span<const Point> configs) const {
  for (; group.configs_read < configs.size(); ++group.configs_read) {
    const Point& point = configs[group.configs_read];
    if (!group.space.Contains(point)) continue;
    group.history.Start(point);
    group.pending.push_back(point);
  }
  std::erase_if(group.pending, [&](const Point& point) {
    double score = 0;
    for (const std::size_t member : group.members) {
      if (histories_[member].Contains(point) && !histories_[member].CostOf(point)) return false;
      score += setup_.members[member].weight / Slowdown(member, point).value_or(kFailedCost);
    }
    group.history.Finish(point, -score);
    return true;
  });
}

std::optional<double> CoverProposer::Slowdown(std::size_t member, const Point& point) const {
  const double cost = histories_[member].CostOf(point).value_or(kFailedCost);
  const double lowest = lowest_costs_[member];
  if (cost == kFailedCost) return std::nullopt;
  if (lowest == kFailedCost || cost == lowest) return 1;
  // Costs may be negative, or of both signs.
  constexpr double kLargestGap = 1e6;
  const double nearer_zero = std::min(std::abs(cost), std::abs(lowest));
  const double ratio = 1 + std::min(std::abs(cost - lowest) / nearer_zero, kLargestGap);
  return cost > lowest ? ratio : 1 / ratio;
}

}  // namespace tunefleet
