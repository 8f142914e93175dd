#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "client/recordings/simulation.h"

namespace tunefleet::bench {

// The mean score after each number of trials.
using Curve = std::map<std::size_t, double>;

// A curve for each recording, by its name.
using Curves = std::map<std::string, Curve>;

[[nodiscard]] Curve MeanCurve(const Curves& curves);

// Shares of the true front's hypervolume, with reference points beyond its worst cost in each
// objective: by a tenth of the front's own extent, and by a tenth of that cost.
struct FrontScore {
  double tight = 0;
  double wide = 0;
};

// Every recording of a folder, searched with each of some seeds.
class Scores {
 public:
  Scores(const std::filesystem::path& folder, std::uint64_t first_seed, std::size_t seeds);

  [[nodiscard]] Curves Cold(const std::string& strategy, std::size_t trials,
                            std::size_t batch = 1) const;

  // Cold, with 1 added to every integer value, so that powers of two point the wrong way.
  [[nodiscard]] Curves Relabeled(std::size_t trials) const;

  // With 200 trials from each other recording of the same kernel.
  [[nodiscard]] Curves Warm(std::size_t trials);

  // With 200 trials from a copy of the recording in which fast and slow have changed places, or in
  // which the times are dealt out at random.
  [[nodiscard]] Curves Inverted(std::size_t trials) const;
  [[nodiscard]] Curves Scrambled(std::size_t trials) const;

  // The search for the least time and the least `metric`, on each recording that has the metric.
  [[nodiscard]] std::map<std::string, FrontScore> Fronts(const std::string& strategy,
                                                         const std::string& metric,
                                                         std::size_t trials) const;

  // For each strategy in a table with the columns kernel, device, strategy, seeds, score_N, ...:
  // its mean over the rows for which the folder has a file KERNEL-DEVICE.json[.gz].
  [[nodiscard]] std::map<std::string, Curve> Published(const std::filesystem::path& table) const;

 private:
  struct Subject {
    std::string name;
    client::Recording recording;
    client::RecordedSpace recorded;
    std::map<std::uint64_t, Prior> priors = {};  // By the seed of the search that gets it.
  };

  template <typename Change>
  [[nodiscard]] Curves Misled(std::size_t trials, Change change) const;
  template <typename PriorsFor>
  [[nodiscard]] Curve OverSeeds(const client::RecordedSpace& recorded,
                                client::Simulation simulation, PriorsFor priors_for) const;

  std::vector<Subject> subjects_;
  std::uint64_t first_seed_;
  std::size_t seeds_;
};

}  // namespace tunefleet::bench
