#include "bench/search/scores.h"

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "core/base/error.h"
#include "platform/system/file.h"

namespace tunefleet::bench {
namespace {

using client::RecordedSpace;
using client::RecordedTrial;
using client::Recording;
using client::Simulation;

constexpr std::size_t kPriorTrials = 200;

std::vector<std::string> Split(const std::string& text, char separator) {
  std::istringstream stream(text);
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

Scores::Scores(const std::filesystem::path& folder, std::uint64_t first_seed, std::size_t seeds)
    : first_seed_(first_seed), seeds_(seeds) {
  if (!std::filesystem::is_directory(folder)) throw BadInput(folder.string() + " is not a folder");
  const std::set<std::filesystem::path> paths(std::filesystem::directory_iterator(folder), {});
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename();
    if (!name.ends_with(".json") && !name.ends_with(".json.gz")) continue;
    const Recording recording = client::ReadRecording(path);
    subjects_.push_back({name.substr(0, name.rfind(".json")), recording, RecordedSpace(recording)});
  }
  if (subjects_.empty()) throw BadInput(folder.string() + " holds no recordings");
}

// `priors_for` takes the index of a subject and a seed.
template <typename PriorsFor>
Curve Scores::Average(Simulation simulation, PriorsFor priors_for) const {
  Curve curve;
  const auto runs = static_cast<double>(subjects_.size() * seeds_);
  for (std::size_t index = 0; index < subjects_.size(); ++index) {
    const RecordedSpace& recorded = subjects_[index].recorded;
    for (simulation.seed = first_seed_; simulation.seed < first_seed_ + seeds_; ++simulation.seed) {
      simulation.priors = priors_for(index, simulation.seed);
      const std::vector<Point> tried = Simulate(recorded, simulation);
      for (std::size_t trials = 1; trials <= simulation.max_trials; ++trials) {
        curve[trials] += recorded.Score(tried, trials) / runs;
      }
    }
  }
  return curve;
}

Curve Scores::Cold(const std::string& strategy, std::size_t trials, std::size_t batch) const {
  return Average({.strategy = strategy, .max_trials = trials, .batch = batch},
                 [](std::size_t, std::uint64_t) { return std::vector<Prior>(); });
}

Curve Scores::Warm(std::size_t trials) {
  return Average({.max_trials = trials}, [this](std::size_t index, std::uint64_t seed) {
    const Subject& target = subjects_[index];
    std::vector<Prior> priors;
    for (Subject& other : subjects_) {
      if (&other == &target || other.recording.kernel_name != target.recording.kernel_name)
        continue;
      const auto [prior, added] = other.priors.try_emplace(seed);
      if (added) prior->second = SimulatePrior(other.recorded, kPriorTrials, Random(seed).Next());
      priors.push_back(prior->second);
    }
    return priors;
  });
}

template <typename Change>
Curve Scores::Misled(std::size_t trials, Change change) const {
  std::vector<RecordedSpace> sources;
  for (const Subject& subject : subjects_) {
    Recording copy = subject.recording;
    change(copy.trials);
    sources.emplace_back(copy);
  }
  return Average({.max_trials = trials}, [&](std::size_t index, std::uint64_t seed) {
    return std::vector{SimulatePrior(sources[index], kPriorTrials, Random(seed).Next())};
  });
}

Curve Scores::Inverted(std::size_t trials) const {
  return Misled(trials, [](std::vector<RecordedTrial>& all) {
    for (RecordedTrial& trial : all) {
      if (trial.time_ms) trial.time_ms = 1 / *trial.time_ms;
    }
  });
}

Curve Scores::Scrambled(std::size_t trials) const {
  Random random(first_seed_);
  return Misled(trials, [&random](std::vector<RecordedTrial>& all) {
    for (std::size_t left = all.size(); left > 1; --left) {
      std::swap(all[left - 1].time_ms, all[random.Below(left)].time_ms);
    }
  });
}

std::map<std::string, Curve> Scores::Published(const std::filesystem::path& table) const {
  constexpr std::size_t kFirstScore = 4;
  const std::vector<std::string> lines = Split(ReadFile(table), '\n');
  const std::vector<std::string> headings = Split(lines.empty() ? "" : lines.front(), ',');
  std::map<std::string, Curve> curves;
  std::map<std::string, double> rows;
  for (const std::string& line : lines) {
    const std::vector<std::string> cells = Split(line, ',');
    if (cells.size() != headings.size() || cells.size() <= kFirstScore) continue;
    if (std::ranges::count(subjects_, cells[0] + "-" + cells[1], &Subject::name) == 0) continue;
    const double count = ++rows[cells[2]];
    for (std::size_t column = kFirstScore; column < cells.size(); ++column) {
      const std::string& heading = headings[column];
      double& mean = curves[cells[2]][std::stoul(heading.substr(heading.find('_') + 1))];
      mean += (std::stod(cells[column]) - mean) / count;
    }
  }
  if (curves.empty()) throw BadInput(table.string() + " has no row for these recordings");
  return curves;
}

}  // namespace tunefleet::bench
