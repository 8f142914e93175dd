#pragma once

#include <string>
#include <vector>

#include "bench/search/scores.h"

namespace tunefleet::bench {

struct ChartLine {
  std::string label;
  std::string color;
  Curve curve;
  bool dashed = false;
};

// An SVG of scores against trials, from 5 to 200 on a logarithmic axis.
[[nodiscard]] std::string DrawScores(const std::vector<ChartLine>& lines);

}  // namespace tunefleet::bench
