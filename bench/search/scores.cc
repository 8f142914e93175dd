#include "bench/search/scores.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "core/base/error.h"
#include "core/search/pareto.h"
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

std::vector<Prior> NoPriors(std::uint64_t /*seed*/) { return {}; }

// Each config's time and metric, which are infinite if it lacks one.
std::unordered_map<Point, CostPair, PointHash> TimesWith(const std::string& metric,
                                                         const Recording& recording) {
  std::unordered_map<Point, CostPair, PointHash> costs;
  for (const RecordedTrial& trial : recording.trials) {
    const auto second = trial.metrics.find(metric);
    costs[trial.point] = {trial.time_ms.value_or(kFailedCost),
                          second == trial.metrics.end() ? kFailedCost : second->second};
  }
  return costs;
}

}  // namespace

Curve MeanCurve(const Curves& curves) {
  Curve mean;
  for (const auto& [name, curve] : curves) {
    for (const auto& [trials, score] : curve) {
      mean[trials] += score / static_cast<double>(curves.size());
    }
  }
  return mean;
}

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

// `priors_for` takes a seed.
template <typename PriorsFor>
Curve Scores::OverSeeds(const RecordedSpace& recorded, Simulation simulation,
                        PriorsFor priors_for) const {
  Curve curve;
  for (simulation.seed = first_seed_; simulation.seed < first_seed_ + seeds_; ++simulation.seed) {
    simulation.priors = priors_for(simulation.seed);
    const std::vector<Point> tried = Simulate(recorded, simulation);
    for (std::size_t trials = 1; trials <= simulation.max_trials; ++trials) {
      curve[trials] += recorded.Score(tried, trials) / static_cast<double>(seeds_);
    }
  }
  return curve;
}

Curves Scores::Cold(const std::string& strategy, std::size_t trials, std::size_t batch) const {
  const Simulation simulation{.strategy = strategy, .max_trials = trials, .batch = batch};
  Curves curves;
  for (const Subject& subject : subjects_) {
    curves[subject.name] = OverSeeds(subject.recorded, simulation, NoPriors);
  }
  return curves;
}

Curves Scores::Relabeled(std::size_t trials) const {
  Curves curves;
  for (const Subject& subject : subjects_) {
    Recording copy = subject.recording;
    for (Parameter& parameter : copy.parameters) {
      for (Value& value : parameter.values) {
        if (auto* integer = std::get_if<std::int64_t>(&value)) ++*integer;
      }
    }
    curves[subject.name] = OverSeeds(RecordedSpace(copy), {.max_trials = trials}, NoPriors);
  }
  return curves;
}

Curves Scores::Warm(std::size_t trials) {
  Curves curves;
  for (const Subject& target : subjects_) {
    const auto priors_for = [&](std::uint64_t seed) {
      std::vector<Prior> priors;
      for (Subject& other : subjects_) {
        if (&other == &target || other.recording.kernel_name != target.recording.kernel_name) {
          continue;
        }
        const auto [prior, added] = other.priors.try_emplace(seed);
        if (added) prior->second = SimulatePrior(other.recorded, kPriorTrials, seed);
        priors.push_back(prior->second);
      }
      return priors;
    };
    curves[target.name] = OverSeeds(target.recorded, {.max_trials = trials}, priors_for);
  }
  return curves;
}

template <typename Change>
Curves Scores::Misled(std::size_t trials, Change change) const {
  Curves curves;
  for (const Subject& subject : subjects_) {
    Recording copy = subject.recording;
    change(copy.trials);
    const RecordedSpace source(copy);
    const auto priors_for = [&](std::uint64_t seed) {
      return std::vector{SimulatePrior(source, kPriorTrials, seed)};
    };
    curves[subject.name] = OverSeeds(subject.recorded, {.max_trials = trials}, priors_for);
  }
  return curves;
}

Curves Scores::Inverted(std::size_t trials) const {
  return Misled(trials, [](std::vector<RecordedTrial>& all) {
    for (RecordedTrial& trial : all) {
      if (trial.time_ms) trial.time_ms = 1 / *trial.time_ms;
    }
  });
}

Curves Scores::Scrambled(std::size_t trials) const {
  Random random(first_seed_);
  return Misled(trials, [&random](std::vector<RecordedTrial>& all) {
    for (std::size_t left = all.size(); left > 1; --left) {
      std::swap(all[left - 1].time_ms, all[random.Below(left)].time_ms);
    }
  });
}

std::map<std::string, FrontScore> Scores::Fronts(const std::string& strategy,
                                                 const std::string& metric,
                                                 std::size_t trials) const {
  std::map<std::string, FrontScore> scores;
  for (const Subject& subject : subjects_) {
    const auto costs = TimesWith(metric, subject.recording);
    std::vector<CostPair> all;
    all.reserve(costs.size());
    for (const auto& [point, pair] : costs) all.push_back(pair);
    const std::vector<std::size_t> front = ParetoFront(all);
    if (front.size() < 2) continue;
    const CostPair best = {all[front.front()].first, all[front.back()].second};
    const CostPair worst = {all[front.back()].first, all[front.front()].second};
    const CostPair tight = {worst.first + (worst.first - best.first) / 10,
                            worst.second + (worst.second - best.second) / 10};
    const CostPair wide = {worst.first + worst.first / 10,
                           worst.second + std::abs(worst.second) / 10};

    FrontScore& score = scores[subject.name];
    Simulation simulation{.strategy = strategy, .max_trials = trials};
    simulation.second_cost = [&costs](const Point& point) { return costs.at(point).second; };
    for (simulation.seed = first_seed_; simulation.seed < first_seed_ + seeds_; ++simulation.seed) {
      std::vector<CostPair> found;
      for (const Point& point : Simulate(subject.recorded, simulation)) {
        found.push_back(costs.at(point));
      }
      const auto seeds = static_cast<double>(seeds_);
      score.tight += Hypervolume(found, tight) / Hypervolume(all, tight) / seeds;
      score.wide += Hypervolume(found, wide) / Hypervolume(all, wide) / seeds;
    }
  }
  if (scores.empty()) throw BadInput("no recording has a front of time and \"" + metric + '"');
  return scores;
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
