#include "core/expr/program.h"

#include <map>
#include <utility>

namespace tunefleet::expr {
namespace {

using Slots = std::map<std::string_view, std::uint32_t>;

class NameResolver {
 public:
  explicit NameResolver(Program& program) : program_(program) {}

  void Resolve(Node& node, const Slots& locals) {
    if (node.kind == Node::Kind::kComprehension || node.kind == Node::Kind::kGenerator) {
      ResolveComprehension(node, locals);
    } else if (node.kind == Node::Kind::kName) {
      const auto local = locals.find(node.name);
      node.slot = local == locals.end() ? FreeSlot(node.name) : local->second;
    } else {
      for (Node& child : node.children) Resolve(child, locals);
    }
  }

 private:
  // As in Python, the variables hold throughout the comprehension, except in its first sequence.
  void ResolveComprehension(Node& node, const Slots& outer) {
    Slots inner;
    for (Node& clause : node.children) {
      if (clause.kind != Node::Kind::kFor) continue;
      clause.slot = inner.try_emplace(clause.name, program_.frame_size++).first->second;
    }
    inner.insert(outer.begin(), outer.end());
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      Resolve(node.children[i], i == 1 ? outer : inner);
    }
  }

  std::uint32_t FreeSlot(std::string_view name) {
    const auto [entry, is_new] = free_.try_emplace(name, program_.frame_size);
    if (is_new) {
      program_.names.emplace_back(name);
      program_.name_slots.push_back(program_.frame_size++);
    }
    return entry->second;
  }

  Program& program_;
  Slots free_;
};

}  // namespace

Program::Program(std::shared_ptr<const Source> from, Node tree)
    : source(std::move(from)), root(std::move(tree)) {
  NameResolver(*this).Resolve(root, {});
}

}  // namespace tunefleet::expr
