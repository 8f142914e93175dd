#include "core/search/heuristics/descents.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

namespace tunefleet {

std::vector<OptionSpec> DescentOptions(DescentRules presets) {
  std::vector<std::string> reaches = {"Hamming", "adjacent"};
  if (presets.reach == Reach::kAdjacent) std::swap(reaches[0], reaches[1]);
  return {ChoiceOption("neighbor", reaches), FlagOption("restart", presets.greedy),
          FlagOption("randomize", presets.shuffled)};
}

DescentRules ReadDescentRules(const Options& options) {
  return {.reach = options.Choice("neighbor") == "adjacent" ? Reach::kAdjacent : Reach::kAnyValue,
          .greedy = options.Flag("restart"),
          .shuffled = options.Flag("randomize")};
}

std::optional<Point> Descents::Propose() {
  constexpr int kMaxRestarts = 8;
  constexpr std::size_t kMaxWaiting = 64;

  if (!std::exchange(begun_, true)) {
    for (const Outcome& best : search_.history.Leaders(1)) {
      descents_.push_back(DescentFrom(best.point));
    }
  }
  std::erase_if(descents_, [](const Descent& descent) { return descent.ended; });
  for (Descent& descent : descents_) {
    if (auto point = Advance(descent)) return point;
  }
  for (int restart = 0; restart < kMaxRestarts && descents_.size() < kMaxWaiting; ++restart) {
    if (auto point = Advance(descents_.emplace_back(DescentFrom(Restart())))) return point;
  }
  return std::nullopt;
}

Descents::Descent Descents::DescentFrom(Point center, std::size_t first_parameter) const {
  std::vector<Point> neighbors;
  for (std::size_t step = 0; step < center.size(); ++step) {
    const std::size_t parameter = (first_parameter + step) % center.size();
    std::ranges::move(
        NeighborsAlong(search_.space, center, parameter, rules_.reach, search_.random),
        std::back_inserter(neighbors));
  }
  if (rules_.shuffled) search_.random.Shuffle(neighbors);
  return {std::move(center), std::move(neighbors)};
}

// Moves as far as the results so far allow. Returns the config that it needs next, if there is one.
std::optional<Point> Descents::Advance(Descent& descent) {
  const History& history = search_.history;
  if (!history.Contains(descent.center)) return descent.center;
  while (true) {
    const std::optional<double> center_cost = history.CostOf(descent.center);
    Outcome best{descent.center, center_cost.value_or(kFailedCost)};
    bool waiting = !center_cost;
    const Point* untried = nullptr;
    for (const Point& neighbor : descent.neighbors) {
      const std::optional<double> cost = history.CostOf(neighbor);
      if (cost && *cost < best.cost) best = {neighbor, *cost};
      if (!cost && untried == nullptr && !history.Contains(neighbor)) untried = &neighbor;
      waiting |= !cost;
    }
    if (best.point != descent.center && (rules_.greedy || !waiting)) {
      // Going back to the first parameter after every move would starve the last.
      const auto changed = std::ranges::mismatch(best.point, descent.center).in1;
      descent = DescentFrom(best.point, changed - best.point.begin());
      continue;
    }
    if (untried != nullptr) return *untried;
    descent.ended = !waiting;
    if (descent.ended) Reached(best);
    return std::nullopt;
  }
}

}  // namespace tunefleet
