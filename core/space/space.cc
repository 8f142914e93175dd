#include "core/space/space.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/space/solver.h"

namespace tunefleet {
namespace {

using space::Diagram;
using space::Group;

void RequireSound(const std::vector<Parameter>& parameters) {
  if (parameters.size() > kMaxSpaceParameters) {
    throw BadInput(fmt::format("there are {} parameters, and the limit is {}", parameters.size(),
                               kMaxSpaceParameters),
                   "parameters");
  }
  std::set<std::string_view> names;
  for (const auto& [name, values] : parameters) {
    if (!values.empty() && names.insert(name).second) continue;
    throw BadInput(fmt::format("parameter \"{}\" {}", name,
                               values.empty() ? "has no values" : "is given twice"),
                   "parameters." + name);
  }
}

// The indexes of `values` in order of value. Of equal values only the first is there.
std::vector<std::uint32_t> SortedIndexes(const std::vector<Value>& values) {
  const auto value_at = [&](std::uint32_t index) -> const Value& { return values[index]; };
  std::vector<std::uint32_t> indexes(values.size());
  std::iota(indexes.begin(), indexes.end(), 0);
  std::ranges::stable_sort(indexes, {}, value_at);
  indexes.erase(std::ranges::unique(indexes, {}, value_at).begin(), indexes.end());
  return indexes;
}

void DropRepeats(std::vector<Value>& values) {
  std::vector<std::uint32_t> kept = SortedIndexes(values);
  std::ranges::sort(kept);
  std::vector<Value> distinct;
  distinct.reserve(kept.size());
  for (const std::uint32_t index : kept) distinct.push_back(std::move(values[index]));
  values = std::move(distinct);
}

}  // namespace

struct Space::State {
  State(std::vector<Parameter> axes, std::vector<Group> solved)
      : parameters(std::move(axes)), groups(std::move(solved)), group_of(parameters.size()) {
    for (const Parameter& parameter : parameters)
      sorted_indexes.push_back(SortedIndexes(parameter.values));
    for (std::size_t i = 0; i < groups.size(); ++i) {
      size = SaturatingProduct(size, groups[i].diagram.paths(groups[i].diagram.root()));
      for (const std::size_t parameter : groups[i].parameters) group_of[parameter] = i;
    }
  }

  std::vector<Parameter> parameters;
  std::vector<Group> groups;
  std::vector<std::size_t> group_of;
  std::vector<std::vector<std::uint32_t>> sorted_indexes;
  std::uint64_t size = 1;
};

Space::Space(SpaceSpec spec) {
  RequireSound(spec.parameters);
  for (Parameter& parameter : spec.parameters) DropRepeats(parameter.values);
  if (spec.constants.empty()) spec.constants.emplace_back();
  std::vector<Group> groups = space::Solve(spec);
  state_ = std::make_shared<State>(std::move(spec.parameters), std::move(groups));
}

Space::Space(std::vector<Parameter> parameters, std::vector<Point> points) {
  RequireSound(parameters);
  for (const auto& [name, values] : parameters) {
    if (SortedIndexes(values).size() == values.size()) continue;
    throw BadInput(fmt::format("parameter \"{}\" repeats a value", name), "parameters." + name);
  }
  const auto in_range = [](std::uint32_t index, const Parameter& parameter) {
    return index < parameter.values.size();
  };
  if (points.empty()) throw BadInput("the space has no configs");
  for (const Point& point : points) {
    if (!std::ranges::equal(point, parameters, in_range)) {
      throw BadInput("a config does not give each parameter one of its values");
    }
  }
  std::ranges::sort(points);
  std::vector<Group> groups;
  groups.push_back({std::vector<std::size_t>(parameters.size()), Diagram::Of(points)});
  std::iota(groups[0].parameters.begin(), groups[0].parameters.end(), 0);
  state_ = std::make_shared<State>(std::move(parameters), std::move(groups));
}

const std::vector<Parameter>& Space::parameters() const { return state_->parameters; }

std::uint64_t Space::size() const { return state_->size; }

std::string Space::ValidCountText() const {
  BigCount count(1);
  for (const Group& group : state_->groups) count *= group.diagram.ExactSize();
  return count.ToDecimal();
}

std::string Space::CartesianCountText() const {
  BigCount count(1);
  for (const Parameter& parameter : parameters()) count *= BigCount(parameter.values.size());
  return count.ToDecimal();
}

// The parameters of the groups interleave. Each path in one group stands for as many configs as
// the other groups have completions left.
Point Space::At(std::uint64_t rank) const {
  if (rank >= size()) {
    throw Error(Error::Code::kInternal, fmt::format("no config {} in a space of {}", rank, size()));
  }
  const std::vector<Group>& groups = state_->groups;
  std::vector<Diagram::NodeId> nodes;
  nodes.reserve(groups.size());
  for (const Group& group : groups) nodes.push_back(group.diagram.root());

  Point point;
  point.reserve(parameters().size());
  for (const std::size_t own : state_->group_of) {
    std::uint64_t others = 1;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (i != own) others = SaturatingProduct(others, groups[i].diagram.paths(nodes[i]));
    }
    const Diagram::Edge& edge = groups[own].diagram.EdgeAt(nodes[own], rank / others);
    rank -= edge.paths_before * others;
    nodes[own] = edge.child;
    point.push_back(edge.value);
  }
  return point;
}

bool Space::Contains(const Point& point) const {
  if (point.size() != parameters().size()) return false;
  for (const Group& group : state_->groups) {
    Diagram::NodeId node = group.diagram.root();
    for (const std::size_t parameter : group.parameters) {
      node = group.diagram.Follow(node, point[parameter]);
      if (node == Diagram::kNothing) return false;
    }
  }
  return true;
}

Point Space::Sample(Random& random) const {
  Point point(parameters().size());
  for (const Group& group : state_->groups) {
    Diagram::NodeId node = group.diagram.root();
    for (const std::size_t parameter : group.parameters) {
      const Diagram::Edge& edge = group.diagram.DrawEdge(node, random);
      point[parameter] = edge.value;
      node = edge.child;
    }
  }
  return point;
}

Values Space::ConfigOf(const Point& point) const {
  Values config;
  for (std::size_t i = 0; const auto& [name, values] : parameters()) {
    config.emplace(name, values.at(point.at(i++)));
  }
  return config;
}

std::optional<Point> Space::PointOf(const Values& config) const {
  if (config.size() != parameters().size()) return std::nullopt;
  Point point;
  point.reserve(config.size());
  for (const Parameter& parameter : parameters()) {
    const auto given = config.find(parameter.name);
    if (given == config.end()) return std::nullopt;
    const auto value_at = [&](std::uint32_t index) -> const Value& {
      return parameter.values[index];
    };
    const std::vector<std::uint32_t>& indexes = state_->sorted_indexes[point.size()];
    const auto index = std::ranges::lower_bound(indexes, given->second, {}, value_at);
    if (index == indexes.end() || value_at(*index) != given->second) return std::nullopt;
    point.push_back(*index);
  }
  return point;
}

}  // namespace tunefleet
