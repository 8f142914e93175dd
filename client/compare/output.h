#pragma once

#include <string>

#include "client/compare/comparison.h"
#include "client/display/json.h"

namespace tunefleet::client {

// A table for each pair of targets, and a last line that says whether it passed.
[[nodiscard]] std::string ComparisonText(const Comparison& comparison);

// As `compare --json` shows it. These names are kept for good.
[[nodiscard]] Json ComparisonJson(const Comparison& comparison);

}  // namespace tunefleet::client
