#include "core/space/restriction.h"

#include <memory_resource>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tunefleet::space {
namespace {

using NodeId = Diagram::NodeId;

constexpr std::uint64_t kMostVerdicts = 1U << 22U;
constexpr std::int64_t kStepsPerEdge = 2;
constexpr std::int64_t kStepsPerTableProbe = 20;

// Walks the old diagram and builds the new one. What remains below a node depends only on the node
// and on the tested values chosen so far, so each such pair is worked out once.
class Restriction {
 public:
  Restriction(const Diagram& diagram, std::span<const TestedLevel> levels,
              const Condition& condition, Budget& budget)
      : diagram_(diagram),
        levels_(levels),
        condition_(condition),
        budget_(budget),
        values_(levels.size()),
        copies_(diagram.node_count(), Diagram::kNothing) {
    std::uint64_t combinations = 1;
    for (const TestedLevel& level : levels)
      combinations = SaturatingProduct(combinations, level.width);
    choices_are_numbered_ = combinations < kSaturated;
    const bool skips_a_level = !levels.empty() && levels.back().level >= levels.size();
    if (skips_a_level && combinations <= kMostVerdicts) verdicts_.resize(combinations);
    budget_.Spend(std::ssize(verdicts_) / 32);
    copies_[Diagram::kEnd] = Diagram::kEnd;
  }

  Diagram Run() && {
    const NodeId root = Visit(diagram_.root(), 0, 0, 0);
    return std::move(builder_).Finish(root);
  }

 private:
  enum class Verdict : std::uint8_t { kNotAsked, kHolds, kFails };

  using Visited = std::pair<NodeId, std::uint64_t>;
  struct VisitedHash {
    std::size_t operator()(const Visited& key) const noexcept {
      return key.second + key.first * std::size_t{0x9e3779b97f4a7c15};
    }
  };

  // `chosen` tested levels lie above `level`, and `choice` numbers their values.
  NodeId Visit(NodeId node, std::size_t level, std::size_t chosen, std::uint64_t choice) {
    if (chosen == levels_.size()) return Holds(choice) ? Copy(node) : Diagram::kNothing;
    // While every level is tested, each path has a choice of its own and nothing comes twice.
    if (chosen == level || !choices_are_numbered_) return Expand(node, level, chosen, choice);
    budget_.Spend(kStepsPerTableProbe);
    const auto known = visited_.find({node, choice});
    if (known != visited_.end()) return known->second;
    const NodeId result = Expand(node, level, chosen, choice);
    Budget::RequireRoomFor(visited_.size());
    visited_.emplace(Visited(node, choice), result);
    return result;
  }

  NodeId Expand(NodeId node, std::size_t level, std::size_t chosen, std::uint64_t choice) {
    const TestedLevel& next = levels_[chosen];
    return Rebuild(node, [&](const Diagram::Edge& edge) {
      if (next.level != level) return Visit(edge.child, level + 1, chosen, choice);
      values_[chosen] = edge.value;
      return Visit(edge.child, level + 1, chosen + 1, choice * next.width + edge.value);
    });
  }

  NodeId Copy(NodeId node) {
    if (copies_[node] == Diagram::kNothing) {
      copies_[node] = Rebuild(node, [this](const Diagram::Edge& edge) { return Copy(edge.child); });
    }
    return copies_[node];
  }

  template <typename NewChild>
  NodeId Rebuild(NodeId node, NewChild new_child) {
    budget_.Spend(kStepsPerTableProbe + kStepsPerEdge * std::ssize(diagram_.edges(node)));
    const std::size_t first = open_edges_.size();
    for (const Diagram::Edge& edge : diagram_.edges(node)) {
      const NodeId child = new_child(edge);
      if (child != Diagram::kNothing) open_edges_.push_back({edge.value, child});
    }
    Budget::RequireRoomFor(builder_.edge_count());
    const NodeId rebuilt = builder_.Add(std::span(open_edges_).subspan(first));
    open_edges_.resize(first);
    return rebuilt;
  }

  bool Holds(std::uint64_t choice) {
    if (verdicts_.empty()) return condition_(values_);
    Verdict& verdict = verdicts_[choice];
    if (verdict == Verdict::kNotAsked)
      verdict = condition_(values_) ? Verdict::kHolds : Verdict::kFails;
    return verdict == Verdict::kHolds;
  }

  const Diagram& diagram_;
  std::span<const TestedLevel> levels_;
  const Condition& condition_;
  Budget& budget_;
  bool choices_are_numbered_ = true;
  std::vector<std::uint32_t> values_;
  std::vector<NodeId> copies_;
  std::vector<Verdict> verdicts_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<Visited, NodeId, VisitedHash> visited_{&memory_};
  std::vector<Diagram::Edge> open_edges_;  // Of the nodes being rebuilt, as a stack.
  Diagram::Builder builder_;
};

}  // namespace

Diagram Restrict(const Diagram& diagram, std::span<const TestedLevel> levels,
                 const Condition& condition, Budget& budget) {
  return Restriction(diagram, levels, condition, budget).Run();
}

}  // namespace tunefleet::space
