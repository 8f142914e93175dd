#include "client/report/effects.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "client/report/crossing.h"
#include "client/report/forest.h"
#include "core/base/random.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostBands = 20;
constexpr std::size_t kFewestProbes = 200;
constexpr std::size_t kMostProbes = 1500;

// Deals `count` values, in order, into at most `most` groups of about one size.
std::size_t GroupOf(std::size_t index, std::size_t count, std::size_t most) {
  return index * std::min(count, most) / count;
}

// Times differ by factors, so their logarithms are what is modelled.
Examples ExamplesOf(const ShownSearch& search, const std::vector<Effect>& effects) {
  const bool has_ratios = search.HasRatios();
  Examples examples;
  examples.width = effects.size();
  for (const ShownTrial& trial : search.trials) {
    if (!trial.has_value()) continue;
    examples.targets.push_back(has_ratios ? std::log(trial.value) : trial.value);
    for (const Effect& effect : effects) {
      const std::size_t count = search.parameters[effect.parameter].values.size();
      examples.levels.push_back(
          GroupOf(trial.point[effect.parameter], count, Examples::kMostLevels));
    }
  }
  return examples;
}

// Sobol's total effects, by Jansen's estimator: how far the prediction moves when one parameter is
// drawn again. It is drawn evenly from the values that ran, and not as often as each was tried, or
// a parameter would count for less the sooner the search had learnt to avoid its bad values.
void Weigh(const Examples& examples, Effects& effects) {
  const Forest forest(examples);
  effects.fit = forest.held_out_fit();
  const std::size_t count = examples.targets.size();
  std::vector<std::vector<std::uint8_t>> levels(examples.width);
  for (std::size_t f = 0; f < examples.width; ++f) {
    std::vector<bool> ran(Examples::kMostLevels);
    for (std::size_t row = 0; row < count; ++row) ran[examples.Row(row)[f]] = true;
    for (std::size_t level = 0; level < ran.size(); ++level) {
      if (ran[level]) levels[f].push_back(level);
    }
  }

  Random random(1);
  double total = 0;
  std::vector<std::uint8_t> probe;
  for (std::size_t i = 0; i < std::clamp(count, kFewestProbes, kMostProbes); ++i) {
    const auto row = examples.Row(count <= kMostProbes ? i % count : random.Below(count));
    probe.assign(row.begin(), row.end());
    const double before = forest.Predict(row);
    for (std::size_t f = 0; f < examples.width; ++f) {
      // Drawing the same level again moves nothing, so that case is weighed in without a draw.
      const std::size_t others = levels[f].size() - 1;
      if (others == 0) continue;
      const std::size_t drawn = random.Below(others);
      probe[f] = levels[f][levels[f][drawn] < row[f] ? drawn : drawn + 1];
      const double move = forest.Predict(probe) - before;
      const double share =
          move * move * static_cast<double>(others) / static_cast<double>(others + 1);
      effects.parameters[f].importance += share;
      total += share;
      probe[f] = row[f];
    }
  }
  for (Effect& effect : effects.parameters) {
    effect.importance = total > 0 && std::isfinite(total) ? effect.importance / total : 0;
  }
}

std::size_t CountDifferences(const Point& a, const Point& b) {
  std::size_t count = 0;
  for (std::size_t p = 0; p < a.size(); ++p) count += a[p] != b[p] ? 1 : 0;
  return count;
}

// `distances` has, for each trial, the number of parameters in which it is not the winner, and
// `settled` its SettledValue.
void Describe(Effect& effect, const ShownSearch& search, const std::vector<std::size_t>& distances,
              const std::vector<double>& settled) {
  const auto value_of = [&](const ShownTrial* trial) {
    return settled[trial - search.trials.data()];
  };
  const auto keep_better = [&](const ShownTrial*& kept, const ShownTrial& trial) {
    if (kept == nullptr ||
        (trial.has_value() &&
         (!kept->has_value() || search.goal.IsBetter(value_of(&trial), value_of(kept))))) {
      kept = &trial;
    }
  };
  const std::size_t p = effect.parameter;
  const std::size_t count = search.parameters[p].values.size();
  effect.bands.resize(std::min(count, kMostBands));
  for (std::size_t index = count; index-- > 0;) {
    Band& band = effect.bands[GroupOf(index, count, kMostBands)];
    band.last = std::max<std::uint32_t>(band.last, index);
    band.first = index;
  }

  std::vector<std::vector<double>> values(effect.bands.size());
  std::vector<const ShownTrial*> neighbors(effect.bands.size());
  for (std::size_t t = 0; t < search.trials.size(); ++t) {
    const ShownTrial& trial = search.trials[t];
    const std::size_t b = GroupOf(trial.point[p], count, kMostBands);
    if (trial.has_value()) values[b].push_back(trial.value);
    if (trial.cause) ++effect.bands[b].failed;
    if (!search.winner) continue;
    const bool differs = trial.point[p] != (*search.winner)[p];
    if (differs) keep_better(effect.best_other, trial);
    if (distances[t] != (differs ? 1 : 0)) continue;
    keep_better(neighbors[b], trial);
    if (!differs) continue;
    keep_better(effect.best_neighbor, trial);
    if (search.baseline && trial.point[p] == (*search.baseline)[p]) effect.reverted = &trial;
  }

  for (std::size_t b = 0; b < values.size(); ++b) {
    if (values[b].empty()) continue;
    std::ranges::sort(values[b]);
    Band& band = effect.bands[b];
    band.ran = values[b].size();
    band.best = search.goal.maximize ? values[b].back() : values[b].front();
    band.lower_quartile = Quantile(values[b], 0.25);
    band.median = Quantile(values[b], 0.5);
    band.upper_quartile = Quantile(values[b], 0.75);
    if (neighbors[b] != nullptr) band.neighbor = neighbors[b]->value;
  }
}

}  // namespace

double Quantile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

Effects FindEffects(const ShownSearch& search) {
  Effects effects;
  for (std::size_t p = 0; p < search.parameters.size(); ++p) {
    if (search.parameters[p].values.size() > 1) effects.parameters.push_back({.parameter = p});
  }
  const Examples examples = ExamplesOf(search, effects.parameters);
  if (examples.targets.size() > 1 && examples.width > 0) Weigh(examples, effects);

  std::vector<std::size_t> distances;
  std::vector<double> settled;
  if (search.winner) {
    const ShownTrial* own = TrialOfWinner(search);
    for (const ShownTrial& trial : search.trials) {
      distances.push_back(CountDifferences(trial.point, *search.winner));
      settled.push_back(own == nullptr ? trial.value : SettledValue(search, trial, *own));
    }
  }
  for (Effect& effect : effects.parameters) Describe(effect, search, distances, settled);
  std::ranges::stable_sort(effects.parameters, std::greater(), &Effect::importance);
  return effects;
}

}  // namespace tunefleet::client
