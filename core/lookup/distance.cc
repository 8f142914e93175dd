#include "core/lookup/distance.h"

#include <algorithm>
#include <cmath>

namespace tunefleet::lookup {
namespace {

std::optional<double> AsQuantity(const Value& value) {
  return std::holds_alternative<bool>(value) ? std::nullopt : AsNumber(value);
}

double LogDistance(double a, double b) {
  // There is no ratio across zero, so the way there and the way on are added.
  if (a == 0 || b == 0 || (a < 0) != (b < 0))
    return std::log1p(std::abs(a)) + std::log1p(std::abs(b));
  return std::log(std::max(a / b, b / a));
}

}  // namespace

WorkloadShape::WorkloadShape(const Values& workload, const v1::Usage& usage) {
  for (const auto& entry : workload) {
    const bool specialized = std::ranges::any_of(
        usage.specialize(),
        [&](const v1::Parameter& known) { return known.name() == entry.first; });
    if (specialized || !AsQuantity(entry.second)) {
      fixed.insert(entry);
    } else {
      axes.push_back(entry.first);
    }
  }
}

std::string WorkloadShape::Key() const {
  std::string key = ToJsonText(fixed);
  for (const std::string& axis : axes) key.append(1, '\0').append(axis);
  return key;
}

std::vector<double> WorkloadShape::Coordinates(const Values& workload) const {
  std::vector<double> coordinates;
  coordinates.reserve(axes.size());
  for (const std::string& axis : axes)
    coordinates.push_back(AsNumber(workload.at(axis)).value_or(0));
  return coordinates;
}

std::optional<WorkloadDistance> DistanceTo(const Values& wanted, const WorkloadShape& shape,
                                           std::span<const double> coordinates) {
  WorkloadDistance distance{.unshared_axes = shape.axes.size()};
  std::size_t equal = 0;
  for (const auto& [name, value] : wanted) {
    if (const auto fixed = shape.fixed.find(name); fixed != shape.fixed.end()) {
      if (fixed->second != value) return std::nullopt;
      ++equal;
      continue;
    }
    const std::optional<double> quantity = AsQuantity(value);
    if (!quantity) return std::nullopt;
    const auto axis = std::ranges::find(shape.axes, name);
    if (axis == shape.axes.end()) {
      ++distance.unshared_axes;
    } else {
      --distance.unshared_axes;
      distance.log_distance += LogDistance(*quantity, coordinates[axis - shape.axes.begin()]);
    }
  }
  return equal == shape.fixed.size() ? std::optional(distance) : std::nullopt;
}

}  // namespace tunefleet::lookup
