#include "core/lookup/distance.h"

#include <algorithm>

namespace tunefleet::lookup {
namespace {

std::optional<double> AsQuantity(const Value& value) {
  return std::holds_alternative<bool>(value) ? std::nullopt : AsNumber(value);
}

int SignOf(double number) { return static_cast<int>(number > 0) - static_cast<int>(number < 0); }

}  // namespace

WorkloadShape::WorkloadShape(const Values& workload, const v1::Usage& usage) {
  for (const auto& entry : workload) {
    const bool specialized = std::ranges::any_of(
        usage.specialize(),
        [&](const v1::Parameter& known) { return known.name() == entry.first; });
    if (specialized || std::ranges::count(usage.flags(), entry.first) > 0 ||
        !AsQuantity(entry.second)) {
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
    const auto axis = std::ranges::find(shape.axes, name);
    if (!quantity || axis == shape.axes.end()) return std::nullopt;
    const double own = coordinates[axis - shape.axes.begin()];
    if (SignOf(*quantity) != SignOf(own)) return std::nullopt;
    --distance.unshared_axes;
    if (own != 0) distance.ratio *= std::max(*quantity / own, own / *quantity);
  }
  return equal == shape.fixed.size() ? std::optional(distance) : std::nullopt;
}

}  // namespace tunefleet::lookup
