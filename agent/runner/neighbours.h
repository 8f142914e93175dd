#pragma once

#include <cstddef>
#include <vector>

#include "core/base/value.h"
#include "core/job/plan.h"

namespace tunefleet::agent {

// A workload that differs from one of a job's, in a way that kernels get wrong.
struct Neighbour {
  Values workload;
  bool small = false;    // It costs far less than the job's own.
  bool resizes = false;  // A buffer or a launch changes with it, so the integer is a size.
  std::vector<std::size_t> contenders{};  // Those whose constraints allow it, in order.
};

// Each integer small and odd, one more and one less, and all sizes small and odd together. Where a
// contender's constraints allow no such value, the first two small ones that they do allow. Small
// neighbours come first. An integer that a data file may follow stays, and a job with expected
// files or no verification has none. The first contender is the baseline, and must resolve.
[[nodiscard]] std::vector<Neighbour> NeighboursOf(const Plan& plan,
                                                  const std::vector<Values>& contenders,
                                                  const Values& workload, const Values& limits);

}  // namespace tunefleet::agent
