#include "core/expr/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <compare>
#include <cstring>
#include <limits>

#include "core/expr/arithmetic.h"
#include "core/expr/sequence.h"

namespace tunefleet::expr {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "must hold every 64-bit integer");

long double Exactly(Operand number) {
  return number.is_integer() ? static_cast<long double>(number.integer()) : number.number();
}

bool Satisfies(std::partial_ordering order, Operator op) {
  switch (op) {
    case Operator::kEqual:
      return std::is_eq(order);
    case Operator::kNotEqual:
      return std::is_neq(order);
    case Operator::kLess:
      return std::is_lt(order);
    case Operator::kLessEqual:
      return std::is_lteq(order);
    case Operator::kGreater:
      return std::is_gt(order);
    default:
      return std::is_gteq(order);
  }
}

bool CompareAtDepth(Operator op, Operand left, Operand right, Workspace& workspace, int depth);

// Sequences are ordered by their first unequal items, else by length.
bool CompareItems(Operator op, Operand left, Operand right, Workspace& workspace, int depth) {
  if (depth > kMaxExpressionDepth) {
    throw BadInput(fmt::format("its lists are nested more than {} deep", kMaxExpressionDepth));
  }
  const Sequence lefts(left, workspace);
  const Sequence rights(right, workspace);
  for (std::int64_t i = 0; i < std::min(lefts.size(), rights.size()); ++i) {
    workspace.Spend(1);
    if (CompareAtDepth(Operator::kEqual, lefts[i], rights[i], workspace, depth + 1)) continue;
    if (op == Operator::kEqual || op == Operator::kNotEqual) return op == Operator::kNotEqual;
    return CompareAtDepth(op, lefts[i], rights[i], workspace, depth + 1);
  }
  return Satisfies(lefts.size() <=> rights.size(), op);
}

bool CompareAtDepth(Operator op, Operand left, Operand right, Workspace& workspace, int depth) {
  if (left.is_number() && right.is_number()) return Satisfies(Exactly(left) <=> Exactly(right), op);
  const bool is_equality = op == Operator::kEqual || op == Operator::kNotEqual;
  if (left.kind() != right.kind() && is_equality) return op == Operator::kNotEqual;
  if (left.kind() != right.kind() || (left.kind() == Operand::Kind::kRange && !is_equality)) {
    throw WrongTypes(op, left, right);
  }
  if (left.kind() != Operand::Kind::kString) return CompareItems(op, left, right, workspace, depth);
  workspace.SpendOnText(std::min(left.text().size(), right.text().size()));
  return Satisfies(left.text() <=> right.text(), op);
}

// By bisection, so that `n in range(0, 2**40, 4)` is quick.
bool IsInRange(Operand item, const Sequence& range) {
  if (!item.is_number() || range.size() == 0) return false;
  const bool rising = range[0].integer() <= range[range.size() - 1].integer();
  for (std::int64_t low = 0, high = range.size(); low < high;) {
    const std::int64_t middle = low + (high - low) / 2;
    if (Exactly(range[middle]) == Exactly(item)) return true;
    if ((Exactly(range[middle]) < Exactly(item)) == rising) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return false;
}

bool IsIn(Operand item, Operand container, Workspace& workspace) {
  if (container.kind() == Operand::Kind::kString) {
    if (item.kind() != Operand::Kind::kString) throw WrongTypes(Operator::kIn, item, container);
    const std::string_view part = item.text();
    const std::string_view whole = container.text();
    if (part.empty() || part.size() > whole.size()) return part.empty();
    workspace.SpendOnText(whole.size());
    // Unlike string_view::find, memmem takes linear time on any input.
    return memmem(whole.data(), whole.size(), part.data(), part.size()) != nullptr;
  }
  const Sequence items(container, workspace);
  if (container.kind() == Operand::Kind::kRange) return IsInRange(item, items);
  for (std::int64_t i = 0; i < items.size(); ++i) {
    workspace.Spend(1);
    if (CompareAtDepth(Operator::kEqual, item, items[i], workspace, 0)) return true;
  }
  return false;
}

}  // namespace

bool Compare(Operator op, Operand left, Operand right, Workspace& workspace) {
  if (op == Operator::kIn || op == Operator::kNotIn) {
    return IsIn(left, right, workspace) == (op == Operator::kIn);
  }
  if (left.is_integer() && right.is_integer())
    return Satisfies(left.integer() <=> right.integer(), op);
  return CompareAtDepth(op, left, right, workspace, 0);
}

}  // namespace tunefleet::expr
