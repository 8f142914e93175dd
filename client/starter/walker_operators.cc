#include <algorithm>
#include <cmath>

#include "client/starter/walker.h"

namespace tunefleet::starter {
namespace {

// Past these it is a hash or the like, and no index.
constexpr std::size_t kMostTerms = 40;
constexpr double kLargestIndex = 1e18;

constexpr double kLongRow = 1024;

std::vector<std::string> LaunchNamesIn(const Polynomial& value) {
  std::vector<std::string> names;
  std::ranges::copy_if(value.Names(), std::back_inserter(names), IsLaunchName);
  return names;
}

std::optional<double> ConstantOf(const Estimate& value) {
  if (!value.is_exact || !value.most || !value.most->Names().empty()) return std::nullopt;
  return value.most->ValueAt({});
}

}  // namespace

Estimate Walker::Number(const Estimate& value) const {
  if (value.is_element) {
    const bool is_integer = behavior_.buffers[value.buffer].holds_integers;
    return is_integer ? Estimate{Polynomial::Of(kDataName) - 1} : Estimate{};
  }
  if (value.is_pointer() || !value.most || value.most->term_count() > kMostTerms ||
      !(std::abs(Typical(*value.most)) < kLargestIndex)) {
    return {};
  }
  return {.most = value.most, .is_exact = value.is_exact, .variable = value.variable};
}

Estimate Walker::Larger(const Estimate& one, const Estimate& other) const {
  if (one.is_pointer() || other.is_pointer()) return other.is_pointer() ? other : one;
  const std::optional<Polynomial> first = Number(one).most;
  const std::optional<Polynomial> second = Number(other).most;
  if (!first || !second) return {};
  return {Typical(*first) >= Typical(*second) ? first : second};
}

Estimate Walker::Smaller(const Estimate& one, const Estimate& other) const {
  const std::optional<Polynomial> first = Number(one).most;
  const std::optional<Polynomial> second = Number(other).most;
  if (!first || !second) return {first ? first : second};
  // Either bounds it, and one that is free of the launch does so for every config.
  const bool first_is_free = LaunchNamesIn(*first).empty();
  if (first_is_free != LaunchNamesIn(*second).empty()) return {first_is_free ? first : second};
  if (first->term_count() != second->term_count() &&
      std::abs(Typical(*first) - Typical(*second)) < Typical(*first) / 2) {
    return {first->term_count() < second->term_count() ? first : second};
  }
  return {Typical(*first) <= Typical(*second) ? first : second};
}

Estimate Walker::Apply(const std::string& op, const Estimate& left, const Estimate& right) {
  if (op == "+" && right.is_pointer() && !left.is_pointer()) return Apply(op, right, left);
  if (left.is_pointer() && (op == "+" || op == "-")) {
    Estimate pointer = left;
    Polynomial stride = left.lanes;
    for (std::size_t i = 1; i < left.extents.size(); ++i)
      stride = stride * left.extents[i].value_or(1);
    const Estimate offset =
        Apply(op, {left.most, left.is_exact}, Apply("*", right, Estimate::Exactly(stride)));
    pointer.most = offset.most;
    pointer.is_exact = offset.is_exact;
    pointer.variable.clear();
    return pointer;
  }
  const Estimate a = Number(left);
  const Estimate b = Number(right);
  if (op == "<" || op == "<=") Compare(a, b, op == "<=");
  if (op == ">" || op == ">=") Compare(b, a, op == ">=");
  if (op == "%" && b.most) return {*b.most - 1};
  if (op == "&") return Smaller(a, b);
  if (op == "-" && a.most && !b.is_exact) return {a.most};
  if (!a.most || !b.most) return {};
  const bool is_exact = a.is_exact && b.is_exact;
  if (op == "-") return {*a.most - *b.most, is_exact};
  if (op == "+" || op == "|" || op == "*") {
    const Polynomial result = op == "*" ? *a.most * *b.most : *a.most + *b.most;
    NoteSum(result);
    return {result, is_exact};
  }
  if (op == "^") return Larger(a, b);
  if (op == "/") return Divide(a, b);
  const std::optional<double> shift = ConstantOf(b);
  if (op == "<<" && shift) return Apply("*", a, Estimate::Exactly(std::exp2(*shift)));
  if (op == ">>") return shift ? Divide(a, Estimate::Exactly(std::exp2(*shift))) : Estimate{a.most};
  return op == "<<" ? Estimate{} : Estimate{Polynomial(1)};
}

Estimate Walker::Divide(const Estimate& left, const Estimate& right) {
  const Polynomial whole = left.most.value_or(0);
  const Polynomial part = right.most.value_or(1);
  if (!right.is_exact) return {whole};
  if (!left.is_exact) return {(whole + 1).Over(part).value_or(whole + 1) - 1};
  if (ConstantOf(left) && ConstantOf(right) && Typical(part) != 0) {
    return Estimate::Exactly(std::floor(Typical(whole) / Typical(part)));
  }
  // (n + tile - 1) / tile
  const Polynomial unrounded = whole + 1 - part;
  if (unrounded.term_count() < whole.term_count()) return {unrounded.Over(part), true};
  if (whole.term_count() == 1) behavior_.divisions.push_back({whole, part});
  return {whole.Over(part), true};
}

void Walker::Compare(const Estimate& lower, const Estimate& upper, bool may_be_equal) {
  if (!lower.most || !upper.most) return;
  // `if (i >= n) return` guards as `if (i < n)` does.
  const bool lower_is_index = !LaunchNamesIn(*lower.most).empty();
  const Polynomial& index = lower_is_index ? *lower.most : *upper.most;
  const Polynomial& end = lower_is_index ? *upper.most : *lower.most;
  if (LaunchNamesIn(index).empty() || !LaunchNamesIn(end).empty()) return;
  behavior_.guards.push_back({index, end + (may_be_equal == lower_is_index ? 1 : 0)});
  NoteShaping(end);
}

void Walker::Assign(const std::string& op, const Estimate& target, const Estimate& value) {
  if (target.is_element) {
    BufferUse& use = behavior_.buffers[target.buffer];
    use.is_written = true;
    if (op == "=" && target.variable.empty()) --use.reads;
    return;
  }
  Estimate* variable = FindVariable(target.variable);
  if (variable == nullptr || std::ranges::count(loops_, target.variable, &Loop::counter) > 0)
    return;
  if (op == "+=") return Advance(target.variable, Number(value));
  if (op == "=") {
    *variable = Larger(*variable, value);
  } else if (op == "*=" || op == "<<=") {
    *variable = loops_.empty() ? Apply(op.substr(0, op.size() - 1), *variable, value) : Estimate{};
  } else {
    variable->is_exact = false;  // It only shrinks.
  }
}

// In a loop, to where it is in the last trip.
void Walker::Advance(const std::string& name, const Estimate& step) {
  std::size_t scope = scopes_.size() - 1;
  while (!scopes_[scope].contains(name)) --scope;
  Estimate& variable = scopes_[scope][name];
  if (!variable.most) return;
  if (loops_.empty() || scope >= loops_.back().outer_scopes) {
    variable = Apply("+", variable, step);
    return;
  }
  if (std::ranges::count(loops_.back().advanced, name) > 0) return;
  std::optional<Polynomial> trips = Polynomial(1);
  for (Loop& loop : loops_) {
    if (scope >= loop.outer_scopes) continue;
    loop.advanced.push_back(name);
    trips = trips && loop.trips ? std::optional(*trips * *loop.trips) : std::nullopt;
  }
  variable = Apply("+", variable, Apply("*", step, trips ? Estimate{*trips - 1} : Estimate{}));
}

Estimate Walker::Index(const Estimate& array, const Estimate& index) {
  NoteShaping(index.most);
  if (!array.is_pointer()) {
    if (array.extents.empty()) return {};
    if (array.is_shared_array && index.most && array.extents[0]) {
      NoteFit(*index.most, array.extents[0].value_or(0));
    }
    return {.extents = {array.extents.begin() + 1, array.extents.end()},
            .is_shared_array = array.is_shared_array};
  }
  Estimate element = Apply("+", array, index);
  if (!element.extents.empty()) element.extents.erase(element.extents.begin());
  if (!element.extents.empty()) return element;
  element.is_element = true;
  BufferUse& use = behavior_.buffers[array.buffer];
  ++use.reads;
  NoteShaping(element.most);
  if (!element.most) {
    use.has_unknown_index = true;
  } else if (std::ranges::count(use.ends, *element.most + element.lanes) == 0) {
    use.ends.push_back(*element.most + element.lanes);
  }
  return element;
}

void Walker::NoteSum(const Polynomial& sum) {
  for (std::size_t axis = 0; axis < kAxes; ++axis) {
    const Polynomial step = sum.FactorOf(GridName(axis));
    const std::size_t own = (step == 0 ? 0 : 1) + (sum.Has(BlockName(axis)) ? 1 : 0);
    if (step.term_count() != 1 || LaunchNamesIn(sum).size() != own) continue;
    behavior_.axes[axis].steps.push_back(step);
    // Threads that are spread over rows say nothing about the step along one.
    const bool spans_rows =
        std::ranges::any_of(sum.FactorOf(BlockName(axis)).Names(),
                            [&](auto& name) { return Typical(Polynomial::Of(name)) >= kLongRow; });
    if (!step.Has(BlockName(axis)) && !spans_rows) NoteFit(sum.With(GridName(axis), 1), step);
  }
}

// Solves `index + 1 == extent` for the size of the block.
void Walker::NoteFit(const Polynomial& index, const Polynomial& extent) {
  for (std::size_t axis = 0; axis < kAxes; ++axis) {
    const std::string block = BlockName(axis);
    if (LaunchNamesIn(index) != std::vector{block}) continue;
    const auto size = (extent - 1 - index.With(block, 0)).Over(index.FactorOf(block));
    if (size && Typical(*size) >= 1) behavior_.axes[axis].fitting_blocks.push_back(*size);
  }
}

void Walker::NoteShaping(const std::optional<Polynomial>& value) {
  if (value) behavior_.shaping.merge(value->Names());
}

}  // namespace tunefleet::starter
