#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "client/recordings/simulation.h"

namespace tunefleet::bench {

// The score of a search rose to `score` when a trial was reported.
struct Gain {
  double at_ms = 0;
  double score = 0;
  std::size_t trials = 0;  // Finished by then, this one included.
};

// One GPU and its compile processes, on a simulated clock. The strategy and the racing are the
// product's own, and compile and run times are a recording's. Which trials are pending, and when,
// follows server/scheduler/search/explorer.cc and agent/pipeline.
class ReplayedNode {
 public:
  // Throws Error if the recording lacks compile times.
  ReplayedNode(client::Recording recording, std::size_t compilers);

  [[nodiscard]] const client::Recording& recording() const { return recording_; }
  [[nodiscard]] const client::RecordedSpace& recorded() const { return recorded_; }

  // A search by the default strategy, without its final.
  [[nodiscard]] std::vector<Gain> Search(std::uint64_t seed, std::size_t max_trials,
                                         std::vector<Prior> priors) const;

 private:
  class Run;

  client::Recording recording_;
  client::RecordedSpace recorded_;
  std::size_t compilers_;
  std::unordered_map<Point, std::size_t, PointHash> indexes_;  // Into the recording's trials.
};

}  // namespace tunefleet::bench
