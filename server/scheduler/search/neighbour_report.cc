#include "server/scheduler/search/neighbour_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/lookup/distance.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostNeighbourMessageBytes = 300;
constexpr std::size_t kMostAlternatives = 3;
constexpr std::size_t kMostFactorsPaired = 16;

// A config on a workload.
struct Observation {
  const Values* config;
  Values workload;
  bool passed = false;
};

std::optional<std::int64_t> IntegerIn(const Values& values, const std::string& name) {
  const auto value = values.find(name);
  const auto* integer = value == values.end() ? nullptr : std::get_if<std::int64_t>(&value->second);
  return integer == nullptr ? std::nullopt : std::optional(*integer);
}

// That a size is a multiple of a product of parameters, or no less than it.
struct Guess {
  [[nodiscard]] bool Holds(const Observation& observation) const {
    std::int64_t product = 1;
    for (const std::string& factor : factors) {
      const std::int64_t value = IntegerIn(*observation.config, factor).value_or(1);
      if (value <= 0 || __builtin_mul_overflow(product, value, &product)) return true;
    }
    const std::int64_t extent = IntegerIn(observation.workload, size).value_or(product);
    return divides ? extent % product == 0 : extent >= product;
  }

  [[nodiscard]] std::string Text() const {
    const std::string product = fmt::to_string(fmt::join(factors, " * "));
    if (!divides) return fmt::format("{} >= {}", size, product);
    return fmt::format("{} % {} == 0", size, factors.size() > 1 ? "(" + product + ")" : product);
  }

  std::string size;
  std::vector<std::string> factors;
  bool divides = true;
};

// The plainest first.
std::vector<Guess> GuessesFor(const Values& workload, const Values& config) {
  std::vector<std::vector<std::string>> products;
  for (const auto& entry : config) {
    if (IntegerIn(config, entry.first) > 1) products.push_back({entry.first});
  }
  const std::size_t paired = std::min(products.size(), kMostFactorsPaired);
  for (std::size_t a = 0; a < paired; ++a) {
    for (std::size_t b = a + 1; b < paired; ++b) {
      products.push_back({products[a][0], products[b][0]});
    }
  }
  std::vector<Guess> guesses;
  for (const bool divides : {true, false}) {
    for (const std::vector<std::string>& factors : products) {
      for (const auto& entry : workload) {
        if (IntegerIn(workload, entry.first)) guesses.push_back({entry.first, factors, divides});
      }
    }
  }
  return guesses;
}

std::vector<Observation> ObservationsIn(const std::vector<Values>& workloads,
                                        const std::vector<MeasuredConfig>& measured_configs) {
  std::vector<Observation> observations;
  for (const MeasuredConfig& measured : measured_configs) {
    for (std::size_t w = 0; w < workloads.size(); ++w) {
      if (measured.measurements[w].status() != v1::TRIAL_STATUS_OK) continue;
      observations.push_back({&measured.config, workloads[w], true});
      for (const NeighbourOutcome& outcome : NeighboursIn(measured.measurements[w])) {
        observations.push_back({&measured.config, outcome.workload, outcome.passed()});
      }
    }
  }
  return observations;
}

}  // namespace

std::vector<NeighbourOutcome> NeighboursIn(const v1::Measurement& measurement) {
  std::vector<NeighbourOutcome> outcomes;
  for (const v1::NeighbourCheck& check : measurement.neighbours()) {
    if (check.status() == v1::TRIAL_STATUS_UNSPECIFIED ||
        check.status() >= v1::TRIAL_STATUS_BAD_TIMING) {
      continue;
    }
    try {
      outcomes.push_back({FromProto(check.workload()), check.status(),
                          CleanText(check.message(), kMostNeighbourMessageBytes)});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no lookup can have that workload.
    }
  }
  return outcomes;
}

bool CouldServe(const Values& workload, const v1::Usage& usage, const Values& neighbour) {
  const lookup::WorkloadShape shape(workload, usage);
  return lookup::DistanceTo(neighbour, shape, shape.Coordinates(workload)).has_value();
}

std::vector<std::string> SuggestConstraints(const std::vector<Values>& workloads,
                                            const std::vector<MeasuredConfig>& measured_configs,
                                            const MeasuredConfig& winner) {
  std::vector<Guess> guesses = GuessesFor(workloads.front(), winner.config);
  std::vector<Observation> failures = ObservationsIn(workloads, measured_configs);
  for (const Observation& each : failures) {
    if (each.passed) std::erase_if(guesses, [&](const Guess& guess) { return !guess.Holds(each); });
  }
  std::erase_if(failures, [](const Observation& each) { return each.passed; });

  // The winner's failures that it explains, then those of all, and then how plain it is.
  const auto merit = [&](const Guess& guess) {
    std::tuple<int, int, bool, bool> counts = {0, 0, guess.divides, guess.factors.size() == 1};
    for (const Observation& each : failures) {
      if (guess.Holds(each)) continue;
      std::get<0>(counts) += *each.config == winner.config ? 1 : 0;
      ++std::get<1>(counts);
    }
    return counts;
  };
  std::vector<std::string> suggestions;
  while (!guesses.empty()) {
    const Guess best = std::ranges::max(guesses, {}, merit);
    const auto most = merit(best);
    if (std::get<0>(most) == 0) break;
    std::vector<std::string> alternatives;
    for (const Guess& guess : guesses) {
      if (guess.size == best.size && merit(guess) == most) alternatives.push_back(guess.Text());
    }
    alternatives.resize(std::min(alternatives.size(), kMostAlternatives));
    suggestions.push_back(fmt::format("`{}`", fmt::join(alternatives, "` or `")));
    std::erase_if(failures, [&](const Observation& each) { return !best.Holds(each); });
  }
  return suggestions;
}

std::string DescribeExactOnly(const v1::NeighbourCheck& failed,
                              const std::vector<std::string>& constraints) {
  return fmt::format(
      "it ended as {} for {}{}, which the constraints allow. A constraint seems to be missing{}{}",
      ToWord(failed.status()), ToText(FromProto(failed.workload())),
      failed.message().empty() ? "" : " (" + failed.message() + ")",
      constraints.empty() ? "" : ": ", fmt::join(constraints, ", and "));
}

}  // namespace tunefleet::server
