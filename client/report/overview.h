#pragma once

#include <cstddef>
#include <vector>

#include "client/report/shown_search.h"

// A search's trials taken together, in summaries whose size does not grow with their number.
// Trials are named by their index.
namespace tunefleet::client {

// The trials that were better than all before them.
[[nodiscard]] std::vector<std::size_t> FindImprovements(const ShownSearch& search);

// The goal's values. All is empty or unknown if no trial has one.
struct Spread {
  std::size_t count = 0;
  double median = kUnknown;
  double worst = kUnknown;
  bool logarithmic = false;
  std::vector<double> edges;  // Of a histogram: one more than `counts`.
  std::vector<std::size_t> counts;
};

[[nodiscard]] Spread FindSpread(const ShownSearch& search);

// The two measures that are first drawn against each other: the job's objectives, or else the time
// and an energy. Empty if it has neither.
[[nodiscard]] std::vector<Goal> FindTradeOff(const ShownSearch& search);

}  // namespace tunefleet::client
