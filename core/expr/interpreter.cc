#include "core/expr/interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/expr/arithmetic.h"
#include "core/expr/comparison.h"
#include "core/expr/functions.h"
#include "core/expr/sequence.h"

namespace tunefleet::expr {
namespace {

// The commonest arithmetic, to be inlined. False leaves the case to Apply.
inline bool ApplyQuickly(Operator op, std::int64_t left, std::int64_t right, std::int64_t& result) {
  if (op == Operator::kMultiply) return !__builtin_mul_overflow(left, right, &result);
  if (op == Operator::kAdd) return !__builtin_add_overflow(left, right, &result);
  if (op == Operator::kSubtract) return !__builtin_sub_overflow(left, right, &result);
  if (left < 0 || right <= 0 || (op != Operator::kModulo && op != Operator::kFloorDivide))
    return false;
  result = op == Operator::kModulo ? left % right : left / right;
  return true;
}

}  // namespace

struct Interpreter::Collection {
  const Node& element;
  std::optional<bool> stops_at;
  std::vector<Operand> items;
};

inline Operand Interpreter::Checked(Operand operand) {
  if (operand.has_value()) [[likely]] {
    return operand;
  }
  if (operand.kind() == Operand::Kind::kFailure) throw BadInput(std::string(operand.text()));
  divided_by_zero_ = true;
  return {};
}

// Half of all nodes are leaves, which are read here without a call.
inline Operand Interpreter::Walk(const Node& node) {
  if (node.kind == Node::Kind::kConstant) return node.constant;
  if (node.kind == Node::Kind::kName && frame_[node.slot].has_value()) return frame_[node.slot];
  workspace_.Spend(node.children.size());
  return node.kind == Node::Kind::kArithmetic ? Arithmetic(node.children) : WalkOther(node);
}

Operand Interpreter::Run() {
  workspace_.Reset();
  divided_by_zero_ = false;
  open_clauses_ = 0;
  try {
    const Operand result = Walk(root_);
    if (!divided_by_zero_) return result;
  } catch (const Error& error) {
    failure_ = error.what();
  }
  return divided_by_zero_ ? Operand::DivisionByZero()
                          : Operand::Text(failure_, Operand::Kind::kFailure);
}

Operand Interpreter::WalkOther(const Node& node) {
  switch (node.kind) {
    case Node::Kind::kName:
      return Checked(frame_[node.slot]);
    case Node::Kind::kUnary:
      return ApplyUnary(node.unary, Walk(node.children.front()));
    case Node::Kind::kComparison:
      return Comparison(node.children);
    case Node::Kind::kAnd:
      return FirstThatIs(false, node.children);
    case Node::Kind::kOr:
      return FirstThatIs(true, node.children);
    case Node::Kind::kConditional:
      return Conditional(node.children);
    case Node::Kind::kList:
      return Items(node.children, Operand::Kind::kList);
    case Node::Kind::kTuple:
      return Items(node.children, Operand::Kind::kTuple);
    case Node::Kind::kIndex:
      return Index(node.children);
    case Node::Kind::kSlice:
      return Slice(node.children);
    case Node::Kind::kCall:
      return Call(node);
    default:
      return Comprehension(node.children, std::nullopt);
  }
}

Operand Interpreter::Arithmetic(std::span<const Node> chain) {
  Operand left = Walk(chain.front());
  for (const Node& node : chain.subspan(1)) {
    const Operand right = Walk(node);
    std::int64_t result = 0;
    if (left.is_integer() && right.is_integer() &&
        ApplyQuickly(node.joiner, left.integer(), right.integer(), result)) {
      left = Operand::Integer(result);
    } else {
      left = Checked(Apply(node.joiner, left, right, workspace_));
    }
  }
  return left;
}

Operand Interpreter::Comparison(std::span<const Node> chain) {
  Operand left = Walk(chain.front());
  for (const Node& node : chain.subspan(1)) {
    const Operand right = Walk(node);
    if (!Compare(node.joiner, left, right, workspace_)) return Operand::Bool(false);
    left = right;
  }
  return Operand::Bool(true);
}

// Or else the last.
Operand Interpreter::FirstThatIs(bool truth, std::span<const Node> chain) {
  Operand operand;
  for (const Node& node : chain) {
    operand = Walk(node);
    if (operand.truth() == truth) break;
  }
  return operand;
}

Operand Interpreter::Conditional(std::span<const Node> chain) {
  while (chain.size() > 1 && !Walk(chain[1]).truth()) chain = chain.subspan(2);
  return Walk(chain.front());
}

Operand Interpreter::Items(std::span<const Node> nodes, Operand::Kind kind) {
  const std::span<Operand> items = workspace_.NewItems(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) items[i] = Walk(nodes[i]);
  return Operand::Items(items, kind);
}

Operand Interpreter::Index(std::span<const Node> parts) {
  const Operand sequence = Walk(parts[0]);
  return IndexOf(sequence, Walk(parts[1]), workspace_);
}

Operand Interpreter::Slice(std::span<const Node> parts) {
  std::array<std::optional<Operand>, 4> operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (parts[i].kind != Node::Kind::kOmitted) operands[i] = Walk(parts[i]);
  }
  const auto bound = [](const std::optional<Operand>& operand) {
    return operand ? std::optional(RequireInteger(*operand, "a bound of a slice")) : std::nullopt;
  };
  return SliceOf(operands[0].value_or(Operand()),
                 {bound(operands[1]), bound(operands[2]), bound(operands[3])}, workspace_);
}

Operand Interpreter::Call(const Node& call) {
  const std::size_t count = call.children.size();
  std::array<Operand, 4> few;
  const std::span<Operand> arguments =
      count <= few.size() ? std::span(few).first(count) : workspace_.NewItems(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Node& node = call.children[i];
    arguments[i] = node.kind == Node::Kind::kGenerator
                       ? Comprehension(node.children, call.function->stops_at)
                       : Walk(node);
  }
  return Checked(call.function->call(arguments, workspace_));
}

Operand Interpreter::Comprehension(std::span<const Node> parts, std::optional<bool> stops_at) {
  workspace_.Spend(parts.size());
  for (const Node& clause : parts) {
    if (clause.kind != Node::Kind::kFor) continue;
    frame_[clause.slot] =
        Operand::Text("a variable is read before its `for` sets it", Operand::Kind::kFailure);
  }
  Collection collection{parts.front(), stops_at, {}};
  Collect(parts.subspan(1), collection);
  const std::span<Operand> items = workspace_.NewItems(collection.items.size());
  std::ranges::copy(collection.items, items.begin());
  return Operand::Items(items);
}

// Runs the clauses as nested loops. False once there is no need to go on.
bool Interpreter::Collect(std::span<const Node> clauses, Collection& collection) {
  workspace_.Spend(1);
  if (clauses.empty()) {
    workspace_.RequireRoomFor(collection.items.size() + 1);
    const Operand item = collection.items.emplace_back(Walk(collection.element));
    return !divided_by_zero_ && collection.stops_at != item.truth();
  }
  // The parser bounds the clauses of each comprehension, but not of those in its element too.
  if (++open_clauses_ > kMaxExpressionDepth) {
    throw BadInput(fmt::format("it is nested more than {} deep", kMaxExpressionDepth));
  }
  const Node& clause = clauses.front();
  bool going = true;
  if (clause.kind == Node::Kind::kFor) {
    const Sequence items(Walk(clause.children.front()), workspace_);
    for (std::int64_t i = 0; going && i < items.size(); ++i) {
      frame_[clause.slot] = items[i];
      going = Collect(clauses.subspan(1), collection);
    }
  } else if (Walk(clause).truth()) {
    going = Collect(clauses.subspan(1), collection);
  }
  --open_clauses_;
  return going;
}

}  // namespace tunefleet::expr
