#pragma once

#include <cstddef>
#include <vector>

#include "core/space/diagram.h"
#include "core/space/space.h"

namespace tunefleet::space {

// Parameters that constraints tie together, and their valid combinations. A space is the product
// of its groups.
struct Group {
  std::vector<std::size_t> parameters;  // Ascending; one for each level of the diagram.
  Diagram diagram;
};

// The groups of `spec`, whose parameters are sound and whose `constants` is not empty. Each
// parameter is in one. Throws as Space's constructor does.
[[nodiscard]] std::vector<Group> Solve(const SpaceSpec& spec);

}  // namespace tunefleet::space
