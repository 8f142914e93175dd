#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/space/budget.h"
#include "core/space/diagram.h"

namespace tunefleet::space {

// A level of a diagram on which a condition depends.
struct TestedLevel {
  std::size_t level = 0;
  std::size_t width = 0;  // Its values are below this.
};

// Gets the values at the tested levels, in their order.
using Condition = std::function<bool(std::span<const std::uint32_t> values)>;

// The tuples of `diagram` for which `condition` holds. It is asked only about values that some
// tuple has, as soon as the last of `levels` (which ascend) is chosen.
[[nodiscard]] Diagram Restrict(const Diagram& diagram, std::span<const TestedLevel> levels,
                               const Condition& condition, Budget& budget);

}  // namespace tunefleet::space
