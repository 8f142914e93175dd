#pragma once

#include <cstddef>
#include <vector>

#include "core/stats/series.h"

namespace tunefleet {

// Decides who runs when in a final. Contenders take turns, in an order that rotates, so that drift
// hits all alike. One that the leader beats sits out for as long as that stays true. Not
// thread-safe.
//
//   for (auto order = final.Next(0); !order.empty(); order = final.Next(elapsed_ms)) {
//     for (std::size_t index : order) final.series(index).Add(time_ms, cost_ms);
//   }
class Final {
 public:
  struct Options {
    double max_time_ms = 1000;
    bool drop_losers = true;
    double ramp_ms = 0;  // As for Series, shared among the contenders.
  };

  Final(std::size_t contenders, const Options& options);

  // The contenders to run now, for one or more rounds. Empty once each is beaten by the leader or
  // known to tie with it, or when another round would not fit in the time. The first round is held
  // whatever the time.
  [[nodiscard]] std::vector<std::size_t> Next(double elapsed_ms);

  // For a contender that has failed. It runs no more and is compared with nobody.
  void Remove(std::size_t index) { removed_[index] = true; }

  [[nodiscard]] Series& series(std::size_t index) { return series_[index]; }

 private:
  // Those that the next round needs. Empty when the final is settled.
  [[nodiscard]] std::vector<std::size_t> Runners() const;
  [[nodiscard]] bool NeedsMoreEvidence(const Series& series) const;

  Options options_;
  std::vector<Series> series_;
  std::vector<bool> removed_;
  std::size_t rounds_ = 0;
};

}  // namespace tunefleet
