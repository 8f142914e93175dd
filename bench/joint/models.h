#pragma once

#include <cstddef>

#include "bench/joint/problem.h"

// Kernels whose times come from a formula.
namespace tunefleet::bench {

// tests/cases/shapes: a tiled matrix product on 18 batch sizes.
[[nodiscard]] Problem Shapes();

// A stencil on grids of many widths, heights and radii. Tiles have to divide the width, so the
// spaces differ; the best values are seldom powers of two; and some configs fail.
[[nodiscard]] Problem Stencils(std::size_t count);

// Workloads that have nothing in common but their space.
[[nodiscard]] Problem Strangers(std::size_t count);

}  // namespace tunefleet::bench
