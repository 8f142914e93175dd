#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/base/random.h"
#include "core/space/big_count.h"

namespace tunefleet::space {

// A set of tuples of value indexes, as a decision diagram: each path from the root to the end
// picks one value at each level. Nodes with the same completions are one node, so a set with
// structure stays small however many tuples it holds. Immutable.
class Diagram {
 public:
  using NodeId = std::uint32_t;
  static constexpr NodeId kEnd = 0;
  static constexpr NodeId kNothing = std::numeric_limits<NodeId>::max();

  struct Edge {
    std::uint32_t value = 0;
    NodeId child = kEnd;
    std::uint64_t paths_before = 0;  // Through the earlier edges of its node; saturating.
  };

  class Builder;

  // Every tuple whose values are below `widths`.
  [[nodiscard]] static Diagram Full(std::span<const std::size_t> widths);

  // Exactly `tuples`, which are sorted and equally long.
  [[nodiscard]] static Diagram Of(std::span<const std::vector<std::uint32_t>> tuples);

  // kNothing for the empty set.
  [[nodiscard]] NodeId root() const { return root_; }
  [[nodiscard]] std::size_t node_count() const { return nodes_.size(); }

  // In order of value.
  [[nodiscard]] std::span<const Edge> edges(NodeId node) const {
    return std::span(edges_).subspan(nodes_[node].first_edge, nodes_[node].edge_count);
  }

  // From `node` to the end; saturating.
  [[nodiscard]] std::uint64_t paths(NodeId node) const { return nodes_[node].paths; }
  [[nodiscard]] BigCount ExactSize() const;

  // kNothing if no path from `node` takes `value`.
  [[nodiscard]] NodeId Follow(NodeId node, std::uint32_t value) const;

  // The first edge of the path from `node` at `rank`.
  [[nodiscard]] const Edge& EdgeAt(NodeId node, std::uint64_t rank) const;

  // The first edge of a path from `node` drawn uniformly.
  [[nodiscard]] const Edge& DrawEdge(NodeId node, Random& random) const;

 private:
  struct Node {
    std::uint32_t first_edge = 0;
    std::uint32_t edge_count = 0;
    std::uint64_t paths = 1;
    long double weight = 1;  // `paths`, rounded but not saturating.
  };

  Diagram() = default;

  std::vector<Node> nodes_ = {Node{}};  // Children before their parents.
  std::vector<Edge> edges_;
  NodeId root_ = kEnd;
};

// Builds a diagram from the end upwards.
class Diagram::Builder {
 public:
  // The node with these edges, which are in order of value; kNothing if there are none.
  NodeId Add(std::span<const Edge> edges);

  [[nodiscard]] std::size_t edge_count() const { return diagram_.edges_.size(); }

  [[nodiscard]] Diagram Finish(NodeId root) &&;

 private:
  Diagram diagram_;
  std::unordered_multimap<std::uint64_t, NodeId> nodes_by_hash_;
};

}  // namespace tunefleet::space
