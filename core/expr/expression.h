#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/value.h"
#include "core/expr/scope.h"

namespace tunefleet {

namespace expr {
struct Program;
}  // namespace expr

// Thrown in place of a plain Error when an expression divides by zero.
class DivisionByZero : public Error {
 public:
  explicit DivisionByZero(const Error& error) : Error(error) {}
};

// An expression of a job file, with the meaning that it has in Python (docs/expressions.md).
// Immutable, cheap to copy and thread-safe. To evaluate one many times, see Evaluator.
//
//   Expression("ceil_div(n, tile)", "launch.grid[0]").EvaluateInteger(values)
//
// Every Error is kInvalidArgument, carries `field`, and reads
//
//   constraint "blok_x <= 1024": unknown name "blok_x"; did you mean "block_x"?
class Expression {
 public:
  // Throws Error on bad syntax, an unknown function, or a limit of limits.h. `noun` starts the
  // messages.
  explicit Expression(std::string_view text, std::string field = {},
                      std::string noun = "expression");

  // As given to the constructor, also for a conjunct.
  [[nodiscard]] const std::string& text() const;

  // The names that it reads, each once, in order of appearance. Functions and the variables of
  // comprehensions are not among them. `device.max_threads` is one name.
  [[nodiscard]] const std::vector<std::string>& names() const;

  // Throws Error, with a suggestion, for the first of names() that is not in `known`.
  void RequireNames(std::span<const std::string> known) const;

  // The Evaluate functions throw DivisionByZero, or Error if a name is not in `scope`, if Python
  // would raise, on a 64-bit overflow, past a limit, or if the result is not of the kind asked for.

  // A boolean, a finite number or a string.
  [[nodiscard]] Value Evaluate(const Scope& scope = {}) const;
  // A whole number. Booleans and floats without a fraction, such as `n / 2`, are accepted.
  [[nodiscard]] std::int64_t EvaluateInteger(const Scope& scope = {}) const;
  // Any number, which may be infinite or NaN.
  [[nodiscard]] double EvaluateNumber(const Scope& scope = {}) const;
  // The items of a list, tuple or range. A single value gives a list of one.
  [[nodiscard]] std::vector<Value> EvaluateList(const Scope& scope = {}) const;

  // Its truth as a constraint: false if it divides by zero. Other errors are thrown.
  [[nodiscard]] bool Holds(const Scope& scope) const;

  // The operands of its outermost `and`s, or itself. It is true when all of them are.
  [[nodiscard]] std::vector<Expression> Conjuncts() const;

  // An error about this expression, worded as its own are.
  [[nodiscard]] Error ErrorFor(std::string_view cause) const;

 private:
  friend class Evaluator;

  explicit Expression(std::shared_ptr<const expr::Program> program);

  std::shared_ptr<const expr::Program> program_;
};

// True if an expression can refer to something called `name`: letters, digits and underscores, no
// leading digit, and not a keyword such as `in` or `true`.
[[nodiscard]] bool IsExpressionName(std::string_view name);

}  // namespace tunefleet
