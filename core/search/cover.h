#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace tunefleet {

// costs[config][workload]: positive, and lower is better. Nothing where the config failed, may not
// run, or was not measured.
using CostTable = std::vector<std::vector<std::optional<double>>>;

// A few configs that serve all workloads between them. A workload's score is the least cost that it
// has in the table over that of the config that serves it, or 0 if none does.
struct Cover {
  std::vector<std::optional<std::size_t>> serving;  // For each workload, a row of the table.
  double mean = 0;                                  // Weighted.
  double worst = 0;
};

// The best covers found of at most 1, 2, ... `at_most` configs: first by how many workloads they
// serve, then by their mean. The list ends early when more configs would gain nothing.
[[nodiscard]] std::vector<Cover> ChooseCovers(const CostTable& costs,
                                              const std::vector<double>& weights,
                                              std::size_t at_most);

}  // namespace tunefleet
