#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/expr/operand.h"
#include "core/expr/operators.h"
#include "core/expr/workspace.h"

// Python's strings, lists, tuples and ranges. Failures throw Error with only the cause.
namespace tunefleet::expr {

// The items of any of them. A string's are its characters; a range's are computed on demand.
class Sequence {
 public:
  Sequence(Operand operand, Workspace& workspace);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Operand operator[](std::int64_t index) const;

 private:
  std::span<const Operand> items_;
  bool is_range_ = false;
  std::int64_t size_ = 0;
};

[[nodiscard]] Operand MakeRange(std::int64_t start, std::int64_t stop, std::int64_t step,
                                Workspace& workspace);

[[nodiscard]] Operand IndexOf(Operand sequence, Operand index, Workspace& workspace);

struct SliceBounds {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::optional<std::int64_t> step;
};

[[nodiscard]] Operand SliceOf(Operand sequence, const SliceBounds& bounds, Workspace& workspace);

// An arithmetic operator on any operands: on numbers, or + and * on sequences.
[[nodiscard]] Operand Apply(Operator op, Operand left, Operand right, Workspace& workspace);

// Throws unless `operand` is an integer. `role` is for the message: "an index".
[[nodiscard]] std::int64_t RequireInteger(Operand operand, std::string_view role);

}  // namespace tunefleet::expr
