#pragma once

#include <cstddef>
#include <vector>

#include "core/base/value.h"
#include "core/job/plan.h"

namespace tunefleet::agent {

// A workload that differs from one of a job's in one integer, in a way that kernels get wrong.
struct Neighbour {
  Values workload;
  bool small = false;    // It costs far less than the job's own.
  bool resizes = false;  // A buffer or a launch changes with it, so the integer is a size.
  std::vector<std::size_t> contenders{};  // Those whose constraints allow it, in order.
};

// Each integer small and odd, then one more and one less. Where a contender's constraints allow
// none of these, the first two small values that they do allow. Small ones come first. There are
// none for a job with data files, a command, or no verification. The first contender is the
// baseline.
[[nodiscard]] std::vector<Neighbour> NeighboursOf(const Plan& plan,
                                                  const std::vector<Values>& contenders,
                                                  const Values& workload, const Values& limits);

}  // namespace tunefleet::agent
