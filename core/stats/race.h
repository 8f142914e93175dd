#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/stats/entropy.h"
#include "core/stats/series.h"

namespace tunefleet {

// When a config that has not lost has been sampled enough.
struct StoppingRule {
  enum class Kind : std::uint8_t {
    kPrecision,  // Its median is known to within `precision`.
    kEntropy,    // See EntropyTrend.
    kCount,      // It has `count` samples.
  };

  Kind kind = Kind::kPrecision;
  double precision = 0.01;
  std::size_t count = 7;

  // The cap on all its runs together. Default: 0.1 s by precision (0.3 s for a quick but noisy
  // config that may be the best, 0.5 ms for one under 10 µs), 1 s by entropy, 60 s by count.
  std::optional<double> max_time_ms{};
};

// What a config races against, on the same device and workload.
struct Rivals {
  std::optional<double> leader_ms{};  // Without one, no config loses.
  std::optional<double> baseline_ms{};
};

// Decides when a config has been sampled enough. Not thread-safe.
class Race {
 public:
  // `ramp_ms` is as for Series.
  Race(const StoppingRule& rule, const Rivals& rivals, double ramp_ms = 0);

  // As for Series. `time_ms` is plausible.
  void Add(double time_ms, double cost_ms);
  void AddDropped(double cost_ms) { series_.AddDropped(cost_ms); }

  // True once the rule is met, its time is up, or the config has clearly lost.
  [[nodiscard]] bool Done() const { return lost_ || satisfied_ || OutOfTime(); }
  [[nodiscard]] bool Lost() const { return lost_; }

  [[nodiscard]] const Series& series() const { return series_; }

 private:
  [[nodiscard]] bool OutOfTime() const;
  [[nodiscard]] bool LostByFastestRun() const;
  void ReviewMedian();

  StoppingRule rule_;
  Rivals rivals_;
  Series series_;
  EntropyTrend entropy_;
  std::size_t next_review_ = 3;  // In samples.
  bool noisy_contender_ = false;
  bool lost_ = false;
  bool satisfied_ = false;
};

}  // namespace tunefleet
