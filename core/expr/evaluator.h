#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/expr/expression.h"
#include "core/expr/operand.h"
#include "core/expr/scope.h"

namespace tunefleet {

// Evaluates one expression many times, with its names looked up once. Arithmetic allocates nothing.
// Not thread-safe: make one for each thread.
//
//   Evaluator fill(expression, workload, std::vector<std::string>{"i"});
//   for (std::int64_t i = 0; i < size; ++i) {
//     const Operand index = Operand::Integer(i);
//     data[i] = fill.EvaluateNumber({&index, 1}).number();
//   }
class Evaluator {
 public:
  // `variables` are the names whose values are given at each evaluation, in that order. They hide
  // `constants`, of which it keeps a copy. Throws Error for a name that is in neither.
  Evaluator(Expression expression, const Scope& constants,
            std::span<const std::string> variables = {});
  Evaluator(Evaluator&&) noexcept;
  Evaluator& operator=(Evaluator&&) noexcept;
  ~Evaluator();

  // Throws as Expression::Evaluate does. A string or list is valid until the next evaluation.
  Operand Evaluate(std::span<const Operand> variables);

  // The same, and throws unless the result is_number(). Where it is_integer(), integer() is exact.
  Operand EvaluateNumber(std::span<const Operand> variables);

  // Gives an operand of kind kDivisionByZero or kFailure instead of throwing.
  Operand TryEvaluate(std::span<const Operand> variables);

  // The work that the last evaluation took, in the unit of kMaxExpressionSteps.
  [[nodiscard]] std::int64_t steps() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet
