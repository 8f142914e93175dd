#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "agent/backends/backend.h"
#include "agent/backends/sensors.h"

namespace tunefleet::agent {

// Tells the runs of one config that a dip of the clock has spoiled. A cap on power or heat that
// lasts is the card's normal state under that config, and spoils nothing.
class ThrottleWatch {
 public:
  // `sensors` may be null. `locked_mhz` is the clock that the config sets, if it sets one.
  ThrottleWatch(Sensors* sensors, std::optional<double> locked_mhz);

  // Call it right after each run, with that run's time.
  [[nodiscard]] bool Dipped(Milliseconds time);

  // Lets the card cool, if heat has caused the last dip. Returns how long that took.
  Milliseconds Pause();

 private:
  Sensors* sensors_;
  double full_mhz_ = 0;
  std::array<double, 4> recent_mhz_{};
  std::size_t readings_ = 0;
  Slowdown cause_ = Slowdown::kNone;
  int dips_in_a_row_ = 0;
  Milliseconds time_in_dip_{0};
  Milliseconds paused_{0};
};

}  // namespace tunefleet::agent
