#include "core/search/history.h"

#include <algorithm>
#include <cstdint>

namespace tunefleet {

std::size_t PointHash::operator()(const Point& point) const {
  std::uint64_t hash = 0;
  for (const std::uint32_t index : point) {
    hash = (hash + index + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

void History::Start(const Point& point) {
  if (costs_.try_emplace(point).second) started_.push_back(point);
}

void History::Finish(const Point& point, double cost) {
  Start(point);
  std::optional<double>& known = costs_.at(point);
  if (known) return;
  known = cost;
  const auto cost_at = [this](std::size_t index) { return finished_[index].cost; };
  ranking_.insert(std::ranges::upper_bound(ranking_, cost, {}, cost_at), finished_.size());
  finished_.push_back({point, cost});
}

std::optional<double> History::CostOf(const Point& point) const {
  const auto found = costs_.find(point);
  return found == costs_.end() ? std::nullopt : found->second;
}

std::optional<double> History::EffortOf(const Point& point) const {
  const auto found = efforts_.find(point);
  return found == efforts_.end() ? std::nullopt : std::optional(found->second);
}

void History::SetSecondCost(const Point& point, double cost) {
  if (!CostOf(point)) second_costs_.emplace(point, cost);
}

double History::SecondCostOf(const Point& point) const {
  const auto found = second_costs_.find(point);
  return found == second_costs_.end() ? kFailedCost : found->second;
}

std::vector<Outcome> History::Leaders(std::size_t count) const {
  std::vector<Outcome> leaders;
  for (std::size_t rank = 0; rank < std::min(count, ranking_.size()); ++rank) {
    leaders.push_back(finished_[ranking_[rank]]);
  }
  return leaders;
}

}  // namespace tunefleet
