#pragma once

#include <string>
#include <vector>

#include "client/starter/study.h"

namespace tunefleet::starter {

struct AxisGuess {
  Polynomial block = 1;
  Polynomial extent = 1;     // What the blocks have to cover.
  Polynomial per_block = 1;  // How much of it each covers.
  bool is_guarded = true;    // Otherwise the blocks must cover it exactly.
};

struct LaunchGuess {
  // `value` without the names of the launch.
  [[nodiscard]] Polynomial Resolve(Polynomial value) const;
  [[nodiscard]] Polynomial BlockThreads() const;

  std::vector<AxisGuess> axes;            // None for host code.
  Polynomial points = 1;                  // The size of a buffer of which nothing else is known.
  std::vector<std::string> block_limits;  // Constraints.
};

// Adds the knobs that the launch needs, and gives every parameter its values.
[[nodiscard]] LaunchGuess GuessLaunch(Study& study);

// With the knobs' final values, since the baseline has to satisfy them.
[[nodiscard]] std::vector<std::string> GuessConstraints(const Study& study,
                                                        const LaunchGuess& launch);

// An upper bound that is shorter: without what is subtracted.
[[nodiscard]] Polynomial RoundedUp(const Polynomial& value);

}  // namespace tunefleet::starter
