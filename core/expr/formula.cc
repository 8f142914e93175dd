#include "core/expr/formula.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "core/expr/limits.h"

namespace tunefleet {

Formula::Formula(Expression expression, LetList let)
    : expression_(std::move(expression)), let_(std::move(let)) {
  std::set<std::string_view> open(expression_.names().begin(), expression_.names().end());
  for (std::size_t i = let_->size(); i-- > 0;) {
    const NamedExpression& entry = (*let_)[i];
    if (open.erase(entry.name) == 0) continue;
    needed_.push_back(i);
    open.insert(entry.expression.names().begin(), entry.expression.names().end());
  }
  names_.assign(open.begin(), open.end());
}

void Formula::RequireNames(std::vector<std::string> known) const {
  for (std::size_t i = 0; i < let_->size(); ++i) {
    if (std::ranges::binary_search(needed_, i, std::greater())) {
      (*let_)[i].expression.RequireNames(known);
    }
    known.push_back((*let_)[i].name);
  }
  expression_.RequireNames(known);
}

FormulaEvaluator::FormulaEvaluator(const Formula& formula, const Scope& constants,
                                   std::span<const std::string> variables)
    : operands_(formula.needed_.size() + variables.size()) {
  std::vector<std::string> names;
  names.reserve(operands_.size());
  for (const std::size_t i : formula.needed_) names.push_back((*formula.let_)[i].name);
  names.insert(names.end(), variables.begin(), variables.end());

  evaluators_.emplace_back(formula.expression_, constants, names);
  for (const std::size_t i : formula.needed_) {
    evaluators_.emplace_back((*formula.let_)[i].expression, constants,
                             std::span(names).subspan(evaluators_.size()));
  }
}

Operand FormulaEvaluator::TryEvaluate(std::span<const Operand> variables) {
  const std::size_t entries = evaluators_.size() - 1;
  if (entries == 0) return evaluators_.front().TryEvaluate(variables);
  const std::span<Operand> operands = operands_;
  std::ranges::copy(variables, operands.subspan(entries).begin());
  // They share one allowance, or else a long `let` would multiply the limits.
  std::int64_t steps = 0;
  for (std::size_t i = entries; i > 0; --i) {
    operands[i - 1] = evaluators_[i].TryEvaluate(operands.subspan(i));
    steps += evaluators_[i].steps();
    if (steps > kMaxExpressionSteps) {
      return Operand::Text("its `let` values take too many steps", Operand::Kind::kFailure);
    }
  }
  return evaluators_.front().TryEvaluate(operands);
}

std::int64_t FormulaEvaluator::steps() const {
  std::int64_t steps = 0;
  for (const Evaluator& evaluator : evaluators_) steps += evaluator.steps();
  return steps;
}

}  // namespace tunefleet
