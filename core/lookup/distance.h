#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "tunefleet/v1/best.pb.h"

namespace tunefleet::lookup {

// A best's workload without the numbers that may differ from the caller's. Many bests share one.
struct WorkloadShape {
  WorkloadShape(const Values& workload, const v1::Usage& usage);

  // Equal for equal shapes only.
  [[nodiscard]] std::string Key() const;

  // The values of `workload` along `axes`.
  [[nodiscard]] std::vector<double> Coordinates(const Values& workload) const;

  Values fixed;  // Strings, booleans, flags and `specialize` values.
  std::vector<std::string> axes;
};

struct WorkloadDistance {
  std::size_t unshared_axes = 0;  // Sizes that the caller has left out.
  // The product over the others of the larger size over the smaller. It orders as the sum of their
  // logarithms does, and an exported header can compute it to the last bit.
  double ratio = 1;

  auto operator<=>(const WorkloadDistance&) const = default;
};

// Nothing if a best of this shape cannot stand in for `wanted` at any distance: `wanted` has other
// names, another fixed value, or a number of another sign, as 0 is to 1.
[[nodiscard]] std::optional<WorkloadDistance> DistanceTo(const Values& wanted,
                                                         const WorkloadShape& shape,
                                                         std::span<const double> coordinates);

}  // namespace tunefleet::lookup
