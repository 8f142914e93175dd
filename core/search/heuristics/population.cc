#include "core/search/heuristics/population.h"

#include <algorithm>

#include "core/search/heuristics/moves.h"

namespace tunefleet {

Population::Population(const SearchContext& search, std::size_t size, std::uint64_t rounds)
    : search_(search), size_(size), lifetime_(size * rounds) {}

std::optional<Point> Population::Propose() {
  CollectResults();
  if (steps_ == lifetime_) {
    members_.clear();
    flights_.clear();
    steps_ = scouts_ = 0;
  }
  scouts_ = std::max(scouts_, members_.size());
  if (scouts_ < size_ || members_.empty()) {
    ++scouts_;
    return std::nullopt;
  }
  const std::size_t member = steps_++ % members_.size();
  std::optional<Point> point = NextStep(member);
  if (point) flights_.emplace(*point, member);
  return point;
}

void Population::CollectResults() {
  for (; finished_read_ < search_.history.finished().size(); ++finished_read_) {
    const Outcome& outcome = search_.history.finished()[finished_read_];
    if (const auto flight = flights_.extract(outcome.point)) {
      Land(flight.mapped(), outcome);
    } else {
      Place(outcome);
    }
  }
}

// A result that was no member's step joins the population, or displaces its worst.
void Population::Place(const Outcome& outcome) {
  if (members_.size() < size_) {
    members_.push_back(outcome);
    Placed(members_.size() - 1);
  } else if (const std::size_t worst = WorstMember(); outcome.cost < members_[worst].cost) {
    members_[worst] = outcome;
    Placed(worst);
  }
}

std::optional<Point> Population::NextStep(std::size_t member) {
  constexpr int kPatience = 24;
  for (int attempt = 0; attempt < kPatience; ++attempt) {
    Point point = Step(member);
    if (!search_.history.Contains(point)) return point;
    if (const auto cost = search_.history.CostOf(point)) Land(member, {point, *cost});
  }
  // All that it wants is known, so take it to the nearest new ground.
  for (int attempt = 0; attempt < kPatience; ++attempt) {
    Point point = Wander(search_, members_[member].point, 1 + attempt / 4);
    if (!search_.history.Contains(point)) return point;
  }
  return std::nullopt;
}

void Population::Land(std::size_t member, const Outcome& outcome) {
  if (outcome.cost <= members_[member].cost) members_[member] = outcome;
}

const Outcome& Population::AnyMember() { return members_[search_.random.Below(members_.size())]; }

std::size_t Population::BestMember() const {
  return std::ranges::min_element(members_, {}, &Outcome::cost) - members_.begin();
}

std::size_t Population::WorstMember() const {
  return std::ranges::max_element(members_, {}, &Outcome::cost) - members_.begin();
}

}  // namespace tunefleet
