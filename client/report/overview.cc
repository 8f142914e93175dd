#include "client/report/overview.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "client/report/effects.h"
#include "core/base/pattern.h"

namespace tunefleet::client {
namespace {

// Values that span a larger factor than this are drawn on a logarithmic scale.
constexpr double kWidestLinearSpan = 4;
constexpr double kNarrowestSpan = 0.05;

// Ours is energy_j. Kernel Tuner's observers say "nvml_energy", "ps_energy" and the like, and
// users derive others, such as "energy_efficiency", that are not an energy.
std::optional<std::size_t> FindEnergyMetric(const std::vector<std::string>& names) {
  for (const char* pattern : {"energy_j", "energy", "*_energy", "energy (*J)", "energy_?j"}) {
    for (std::size_t index = 0; index < names.size(); ++index) {
      if (MatchesPattern(pattern, names[index])) return index;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::size_t> FindImprovements(const ShownSearch& search) {
  std::vector<std::size_t> steps;
  for (std::size_t t = 0; t < search.trials.size(); ++t) {
    const ShownTrial& trial = search.trials[t];
    if (trial.has_value() &&
        (steps.empty() || search.goal.IsBetter(trial.value, search.trials[steps.back()].value))) {
      steps.push_back(t);
    }
  }
  return steps;
}

Spread FindSpread(const ShownSearch& search) {
  std::vector<double> values;
  for (const ShownTrial& trial : search.trials) {
    if (trial.has_value()) values.push_back(trial.value);
  }
  Spread spread;
  if (values.empty()) return spread;
  std::ranges::sort(values);
  spread.count = values.size();
  spread.median = Quantile(values, 0.5);
  spread.worst = search.goal.maximize ? values.front() : values.back();

  spread.logarithmic = search.HasRatios() && values.back() > values.front() * kWidestLinearSpan;
  const auto scaled = [&](double value) { return spread.logarithmic ? std::log(value) : value; };
  double low = scaled(values.front());
  double high = scaled(values.back());
  // Configs that tie share a bar or two, and are not strewn over the whole chart.
  const double narrowest = low == 0 && high == 0 ? 1 : std::abs(low) * kNarrowestSpan;
  if (!spread.logarithmic && high - low < narrowest) {
    low = (low + high - narrowest) / 2;
    high = low + narrowest;
  }
  const double bins = std::clamp(std::round(3 * std::sqrt(values.size())), 11.0, 60.0);
  spread.counts.resize(static_cast<std::size_t>(bins));
  for (std::size_t b = 0; b <= spread.counts.size(); ++b) {
    const double edge = std::lerp(low, high, static_cast<double>(b) / bins);
    spread.edges.push_back(spread.logarithmic ? std::exp(edge) : edge);
  }
  std::size_t bin = 0;
  for (const double value : values) {
    while (bin + 1 < spread.counts.size() && value >= spread.edges[bin + 1]) ++bin;
    ++spread.counts[bin];
  }
  return spread;
}

std::vector<Goal> FindTradeOff(const ShownSearch& search) {
  const std::optional<std::size_t> energy = FindEnergyMetric(search.metric_names);
  if (!search.objectives.empty() || !energy) return search.objectives;
  return {Goal(), {.name = search.metric_names[*energy]}};
}

}  // namespace tunefleet::client
