#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/search/history.h"
#include "core/search/neighbors.h"
#include "core/search/proposer.h"

namespace tunefleet {

struct DescentRules {
  Reach reach = Reach::kAnyValue;
  bool greedy = true;    // Move to the first better neighbour, not the best of them all.
  bool shuffled = true;  // Try neighbours in a random order, not the parameters' order.
};

// The options `neighbor`, `restart` and `randomize`, with the defaults `presets`, and their
// reading.
[[nodiscard]] std::vector<OptionSpec> DescentOptions(DescentRules presets);
[[nodiscard]] DescentRules ReadDescentRules(const Options& options);

// The base of the heuristics that go downhill to a local minimum, and then start again. A new
// descent also starts when all the others are waiting for results. The first starts at the best
// config so far, which is the baseline in a new search.
class Descents : public Proposer {
 public:
  std::optional<Point> Propose() final;

 protected:
  Descents(const SearchContext& search, DescentRules rules) : search_(search), rules_(rules) {}

  // The config of the space at which the next descent starts, be it tried already or not.
  virtual Point Restart() { return search_.space.Sample(search_.random); }

  // A descent has ended here.
  virtual void Reached(const Outcome& /*minimum*/) {}

  [[nodiscard]] const SearchContext& search() const { return search_; }

 private:
  struct Descent {
    Point center;
    std::vector<Point> neighbors;
    bool ended = false;
  };

  [[nodiscard]] Descent DescentFrom(Point center, std::size_t first_parameter = 0) const;
  std::optional<Point> Advance(Descent& descent);

  SearchContext search_;
  DescentRules rules_;
  std::vector<Descent> descents_;
  bool begun_ = false;
};

}  // namespace tunefleet
