#include "core/expr/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <forward_list>
#include <utility>
#include <vector>

#include "core/expr/interpreter.h"

namespace tunefleet {

struct Evaluator::State {
  struct Input {
    std::uint32_t slot;
    std::size_t variable;
  };

  explicit State(Expression source)
      : expression(std::move(source)), interpreter(*expression.program_) {}

  // An operand for `binding` that points to copies kept here.
  Operand Keep(const Scope::Binding& binding) {
    if (const auto* value = std::get_if<Value>(&binding)) return Keep(*value);
    if (const auto* length = std::get_if<Scope::Length>(&binding))
      return Operand::Length(length->count);
    std::vector<Operand>& list = lists.emplace_front();
    for (const Value& item : std::get<std::vector<Value>>(binding)) list.push_back(Keep(item));
    return Operand::Items(list);
  }

  Operand Keep(const Value& value) {
    const auto* text = std::get_if<std::string>(&value);
    return text == nullptr ? Operand::Of(value) : Operand::Text(strings.emplace_front(*text));
  }

  Expression expression;
  expr::Interpreter interpreter;
  std::vector<Input> inputs;
  std::forward_list<std::string> strings;
  std::forward_list<std::vector<Operand>> lists;
};

Evaluator::Evaluator(Expression expression, const Scope& constants,
                     std::span<const std::string> variables)
    : state_(std::make_unique<State>(std::move(expression))) {
  const expr::Program& program = *state_->expression.program_;
  for (std::size_t i = 0; i < program.names.size(); ++i) {
    const std::uint32_t slot = program.name_slots[i];
    const auto variable = std::ranges::find(variables, program.names[i]);
    if (variable != variables.end()) {
      state_->inputs.push_back({slot, static_cast<std::size_t>(variable - variables.begin())});
    } else if (const Scope::Binding* binding = constants.Find(program.names[i])) {
      state_->interpreter.frame()[slot] = state_->Keep(*binding);
    } else {
      std::vector<std::string> known = constants.Names();
      known.insert(known.end(), variables.begin(), variables.end());
      state_->expression.RequireNames(known);
    }
  }
}

Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

Operand Evaluator::TryEvaluate(std::span<const Operand> variables) {
  const std::span<Operand> frame = state_->interpreter.frame();
  for (const auto [slot, variable] : state_->inputs) frame[slot] = variables[variable];
  return state_->interpreter.Run();
}

Operand Evaluator::Evaluate(std::span<const Operand> variables) {
  const Operand result = TryEvaluate(variables);
  if (result.has_value()) return result;
  if (result.kind() == Operand::Kind::kFailure) throw state_->expression.ErrorFor(result.text());
  throw DivisionByZero(state_->expression.ErrorFor("division by zero"));
}

Operand Evaluator::EvaluateNumber(std::span<const Operand> variables) {
  const Operand result = Evaluate(variables);
  if (result.is_number()) return result;
  throw state_->expression.ErrorFor(fmt::format("expected a number, not {}", result.type_name()));
}

std::int64_t Evaluator::steps() const { return state_->interpreter.steps() + 1; }

}  // namespace tunefleet
