#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/expr/evaluator.h"
#include "core/expr/expression.h"

namespace tunefleet {

// An entry of a job's `let`. It may name the entries before it.
struct NamedExpression {
  std::string name;
  Expression expression;
};
using LetList = std::shared_ptr<const std::vector<NamedExpression>>;

// An expression together with the `let` entries that it reads, directly or not. An entry that fails
// matters only where it is read, so `t == 0 or q > 1` is safe with `q: n // t`. Immutable.
class Formula {
 public:
  Formula(Expression expression, LetList let);

  [[nodiscard]] const Expression& expression() const { return expression_; }

  // The names that it reads and that `let` does not define, sorted.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // Throws Error, about the expression or entry at fault, unless all of names() are in `known`.
  void RequireNames(std::vector<std::string> known) const;

 private:
  friend class FormulaEvaluator;

  Expression expression_;
  LetList let_;
  std::vector<std::size_t> needed_;  // Positions in `let_`, the last first.
  std::vector<std::string> names_;
};

// As Evaluator, for a Formula. Not thread-safe.
class FormulaEvaluator {
 public:
  FormulaEvaluator(const Formula& formula, const Scope& constants,
                   std::span<const std::string> variables = {});

  // A failure is an operand without a value. The result is valid until the next evaluation.
  Operand TryEvaluate(std::span<const Operand> variables);

  [[nodiscard]] std::int64_t steps() const;

 private:
  // The formula's own, then those of the needed entries, the last first.
  std::vector<Evaluator> evaluators_;
  // The values of those entries, then the variables. So each evaluator reads a tail of it, in
  // which the first of two equal names is the one in force.
  std::vector<Operand> operands_;
};

}  // namespace tunefleet
