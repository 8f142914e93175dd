#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "client/report/shown_search.h"

// What the trials say about each parameter.
namespace tunefleet::client {

// The trials with one value of a parameter, or with a run of its values where it has many.
struct Band {
  std::uint32_t first = 0;  // Indices of values; both are included.
  std::uint32_t last = 0;
  std::size_t ran = 0;
  std::size_t failed = 0;
  double best = kUnknown;
  double lower_quartile = kUnknown;
  double median = kUnknown;
  double upper_quartile = kUnknown;
  double neighbor = kUnknown;  // The best that is the winner in every other parameter.
};

struct Effect {
  std::size_t parameter = 0;
  // Its share of the variation that a model of the trials ascribes to parameters, alone or
  // together with others. The shares add up to 1, unless nothing varies and all are 0.
  double importance = 0;
  std::vector<Band> bands{};

  // Each of these is null if no such config was tried. A trial that failed is given only if none
  // of the kind ran.
  const ShownTrial* best_other = nullptr;     // The best with another value than the winner's.
  const ShownTrial* best_neighbor = nullptr;  // Likewise, and else the same as the winner.
  const ShownTrial* reverted = nullptr;       // The winner with the baseline's value.
};

struct Effects {
  std::vector<Effect> parameters;  // Those with several values, the most important first.
  double fit = 0;                  // As Forest::held_out_fit.
};

// The result points into `search`.
[[nodiscard]] Effects FindEffects(const ShownSearch& search);

// The value at `share` of the way through `sorted`, which is not empty.
[[nodiscard]] double Quantile(const std::vector<double>& sorted, double share);

}  // namespace tunefleet::client
