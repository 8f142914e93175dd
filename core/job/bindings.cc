#include "core/job/bindings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/identity/placeholders.h"

namespace tunefleet {
namespace {

Value ScalarOf(Operand operand, const Expression& expression) {
  switch (operand.kind()) {
    case Operand::Kind::kBool:
      return operand.truth();
    case Operand::Kind::kInteger:
      return operand.integer();
    case Operand::Kind::kFloat:
      return operand.number();
    case Operand::Kind::kString:
      return std::string(operand.text());
    case Operand::Kind::kDivisionByZero:
      throw expression.ErrorFor("division by zero");
    case Operand::Kind::kFailure:
      throw expression.ErrorFor(operand.text());
    default:
      throw expression.ErrorFor(
          fmt::format("expected a single value, not a {}", operand.type_name()));
  }
}

}  // namespace

std::vector<NamedExpression> ParseDefinitions(
    const google::protobuf::RepeatedPtrField<v1::Definition>& definitions, std::string_view list) {
  std::vector<NamedExpression> parsed;
  for (const v1::Definition& definition : definitions) {
    parsed.push_back({.name = definition.name(),
                      .expression = Expression(definition.expression(),
                                               fmt::format("{}.{}", list, definition.name()),
                                               list == "let" ? "let" : "metric")});
  }
  return parsed;
}

std::int64_t WholeNumberOf(const Value& value, const Expression& source) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
  const std::optional<double> number = AsNumber(value);
  if (!number) throw source.ErrorFor("expected a whole number, not a string");
  if (*number != std::floor(*number)) {
    throw source.ErrorFor(
        fmt::format("expected a whole number, not {}; divide with // or ceil_div", *number));
  }
  if (std::abs(*number) >= 0x1p63) throw source.ErrorFor("it overflows 64 bits");
  return static_cast<std::int64_t>(*number);
}

Bindings::Bindings(LetList let, const Values& config, const Values& workload, const Values& limits)
    : let_(std::move(let)), scope_(workload) {
  scope_.SetAll(config);
  for (const auto& [name, value] : limits) scope_.Set("device." + name, value);
}

void Bindings::SetRecorded(double time_ms,
                           const google::protobuf::Map<std::string, double>& metrics) {
  for (const auto& [name, value] : metrics) {
    if (scope_.Find(name) == nullptr) scope_.Set(name, value);
  }
  scope_.Set("time_ms", time_ms);
}

bool Bindings::Holds(const Formula& constraint) const {
  FormulaEvaluator evaluator(constraint, scope_);
  const Operand result = evaluator.TryEvaluate({});
  if (result.kind() == Operand::Kind::kFailure) {
    throw constraint.expression().ErrorFor(result.text());
  }
  return result.truth();
}

Value Bindings::ValueOf(const Formula& formula) const {
  FormulaEvaluator evaluator(formula, scope_);
  return ScalarOf(evaluator.TryEvaluate({}), formula.expression());
}

Scope::Binding Bindings::ValueOrListOf(const Formula& formula) const {
  FormulaEvaluator evaluator(formula, scope_);
  const Operand result = evaluator.TryEvaluate({});
  if (result.kind() != Operand::Kind::kList && result.kind() != Operand::Kind::kTuple) {
    return ScalarOf(result, formula.expression());
  }
  std::vector<Value> items;
  for (const Operand item : result.items()) items.push_back(ScalarOf(item, formula.expression()));
  return items;
}

double Bindings::NumberOf(const Formula& formula) const {
  const std::optional<double> number = AsNumber(ValueOf(formula));
  if (!number) throw formula.expression().ErrorFor("expected a number, not a string");
  return *number;
}

std::int64_t Bindings::IntegerOf(const Formula& formula) const {
  return WholeNumberOf(ValueOf(formula), formula.expression());
}

std::uint64_t Bindings::CountOf(const Formula& formula, std::int64_t least) const {
  const std::int64_t count = IntegerOf(formula);
  if (count < least) {
    throw formula.expression().ErrorFor(fmt::format("must be at least {}, not {}", least, count));
  }
  return static_cast<std::uint64_t>(count);
}

std::optional<Scope::Binding> Bindings::Find(std::string_view name) const {
  const auto entry = std::ranges::find(*let_, name, &NamedExpression::name);
  if (entry != let_->end()) return ValueOrListOf(Formula(entry->expression, let_));
  const Scope::Binding* binding = scope_.Find(name);
  return binding == nullptr ? std::nullopt : std::optional(*binding);
}

std::optional<std::string> Bindings::FindText(std::string_view name) const {
  const std::optional<Scope::Binding> binding = Find(name);
  if (!binding || std::holds_alternative<Scope::Length>(*binding)) return std::nullopt;
  if (const auto* value = std::get_if<Value>(&*binding)) return ToCodeText(*value);
  throw BadInput(fmt::format("\"{}\" is a list, so it cannot be put into text", name),
                 fmt::format("let.{}", name));
}

std::string Bindings::Expand(std::string_view text) const {
  std::string expanded;
  for (const TextPiece& piece : SplitAtPlaceholders(text)) {
    expanded += piece.is_placeholder
                    ? FindText(piece.text).value_or(fmt::format("{{{}}}", piece.text))
                    : std::string(piece.text);
  }
  return expanded;
}

}  // namespace tunefleet
