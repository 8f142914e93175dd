#include "core/space/diagram.h"

#include <algorithm>
#include <utility>

namespace tunefleet::space {
namespace {

using Tuples = std::span<const std::vector<std::uint32_t>>;

Diagram::NodeId AddTuples(Diagram::Builder& builder, Tuples tuples, std::size_t level) {
  if (level == tuples.front().size()) return Diagram::kEnd;
  std::vector<Diagram::Edge> edges;
  while (!tuples.empty()) {
    const std::uint32_t value = tuples.front()[level];
    std::size_t count = 1;
    while (count < tuples.size() && tuples[count][level] == value) ++count;
    edges.push_back({value, AddTuples(builder, tuples.first(count), level + 1)});
    tuples = tuples.subspan(count);
  }
  return builder.Add(edges);
}

}  // namespace

Diagram Diagram::Full(std::span<const std::size_t> widths) {
  Builder builder;
  NodeId node = kEnd;
  for (std::size_t level = widths.size(); level-- > 0;) {
    std::vector<Edge> edges(widths[level]);
    for (std::uint32_t value = 0; Edge & edge : edges) edge = {value++, node};
    node = builder.Add(edges);
  }
  return std::move(builder).Finish(node);
}

Diagram Diagram::Of(Tuples tuples) {
  Builder builder;
  const NodeId root = tuples.empty() ? kNothing : AddTuples(builder, tuples, 0);
  return std::move(builder).Finish(root);
}

BigCount Diagram::ExactSize() const {
  if (paths(root_) < kSaturated) return BigCount(paths(root_));
  std::vector<BigCount> counts(nodes_.size());
  counts[kEnd] = BigCount(1);
  for (NodeId node = kEnd + 1; node <= root_; ++node) {
    for (const Edge& edge : edges(node)) counts[node] += counts[edge.child];
  }
  return counts[root_];
}

Diagram::NodeId Diagram::Follow(NodeId node, std::uint32_t value) const {
  const std::span<const Edge> choices = edges(node);
  const auto edge = std::ranges::lower_bound(choices, value, {}, &Edge::value);
  return edge != choices.end() && edge->value == value ? edge->child : kNothing;
}

const Diagram::Edge& Diagram::EdgeAt(NodeId node, std::uint64_t rank) const {
  return *(std::ranges::upper_bound(edges(node), rank, {}, &Edge::paths_before) - 1);
}

const Diagram::Edge& Diagram::DrawEdge(NodeId node, Random& random) const {
  if (paths(node) < kSaturated) return EdgeAt(node, random.Below(paths(node)));
  long double left = nodes_[node].weight * random.Uniform();
  for (const Edge& edge : edges(node)) {
    left -= nodes_[edge.child].weight;
    if (left < 0) return edge;
  }
  return edges(node).back();
}

Diagram::NodeId Diagram::Builder::Add(std::span<const Edge> edges) {
  if (edges.empty()) return kNothing;
  const auto identity = [](const Edge& edge) {
    return std::uint64_t{edge.value} << 32U | edge.child;
  };
  std::uint64_t hash = 0;
  for (const Edge& edge : edges) hash = Random(hash ^ identity(edge)).Next();
  for (auto [twin, end] = nodes_by_hash_.equal_range(hash); twin != end; ++twin) {
    if (std::ranges::equal(edges, diagram_.edges(twin->second), {}, identity, identity)) {
      return twin->second;
    }
  }

  Node node{static_cast<std::uint32_t>(edge_count()), static_cast<std::uint32_t>(edges.size()), 0,
            0};
  for (const Edge& edge : edges) {
    diagram_.edges_.push_back({edge.value, edge.child, node.paths});
    node.paths = SaturatingSum(node.paths, diagram_.paths(edge.child));
    node.weight += diagram_.nodes_[edge.child].weight;
  }
  const auto id = static_cast<NodeId>(diagram_.nodes_.size());
  diagram_.nodes_.push_back(node);
  nodes_by_hash_.emplace(hash, id);
  return id;
}

Diagram Diagram::Builder::Finish(NodeId root) && {
  diagram_.root_ = root;
  return std::move(diagram_);
}

}  // namespace tunefleet::space
