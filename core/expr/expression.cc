#include "core/expr/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/expr/arithmetic.h"
#include "core/expr/evaluator.h"
#include "core/expr/parser.h"
#include "core/expr/sequence.h"

namespace tunefleet {
namespace {

constexpr std::size_t kMostQuotedBytes = 200;

Error ErrorIn(const expr::Source& source, std::string_view cause) {
  return BadInput(
      fmt::format("{} \"{}\": {}", source.noun, CleanText(source.text, kMostQuotedBytes), cause),
      source.field);
}

// Runs `step`, whose errors give only a cause, and says in which expression they arose.
template <typename Step>
auto Within(const expr::Source& source, Step step) {
  try {
    return step();
  } catch (const Error& error) {
    throw ErrorIn(source, error.what());
  }
}

Value ToValue(Operand operand) {
  switch (operand.kind()) {
    case Operand::Kind::kBool:
      return operand.truth();
    case Operand::Kind::kInteger:
      return operand.integer();
    case Operand::Kind::kFloat:
      if (std::isfinite(operand.number())) return operand.number();
      throw BadInput(fmt::format("expected a finite number, not {}", operand.number()));
    case Operand::Kind::kString:
      return std::string(operand.text());
    default:
      throw BadInput(fmt::format("expected a single value, not a {}", operand.type_name()));
  }
}

std::vector<Value> ToValueList(Operand operand) {
  if (operand.is_number() || operand.kind() == Operand::Kind::kString) return {ToValue(operand)};
  expr::Workspace workspace;
  const expr::Sequence items(operand, workspace);
  workspace.RequireRoomFor(static_cast<std::uint64_t>(items.size()));
  std::vector<Value> values;
  values.reserve(static_cast<std::size_t>(items.size()));
  for (std::int64_t i = 0; i < items.size(); ++i) {
    // A list can hold one long string many times over, and each is copied here.
    if (items[i].kind() == Operand::Kind::kString) workspace.SpendOnText(items[i].text().size());
    values.push_back(ToValue(items[i]));
  }
  return values;
}

void FindConjuncts(const expr::Node& node, std::vector<const expr::Node*>& conjuncts) {
  if (node.kind != expr::Node::Kind::kAnd) {
    conjuncts.push_back(&node);
    return;
  }
  for (const expr::Node& child : node.children) FindConjuncts(child, conjuncts);
}

}  // namespace

Expression::Expression(std::string_view text, std::string field, std::string noun) {
  auto source = std::make_shared<expr::Source>(
      expr::Source{std::string(text), std::move(field), std::move(noun), {}});
  expr::Node root = Within(*source, [&] {
    if (text.starts_with("lambda ") && text.find(':') != std::string_view::npos) {
      throw BadInput("write the expression without lambda, and x for p[\"x\"]");
    }
    return expr::Parse(*source);
  });
  program_ = std::make_shared<expr::Program>(std::move(source), std::move(root));
}

Expression::Expression(std::shared_ptr<const expr::Program> program)
    : program_(std::move(program)) {}

const std::string& Expression::text() const { return program_->source->text; }

const std::vector<std::string>& Expression::names() const { return program_->names; }

void Expression::RequireNames(std::span<const std::string> known) const {
  for (const std::string& name : names()) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw ErrorFor(fmt::format("unknown name \"{}\"{}", CleanText(name, kMostQuotedBytes),
                               DidYouMean(name, known)));
  }
}

Value Expression::Evaluate(const Scope& scope) const {
  Evaluator evaluator(*this, scope);
  const Operand result = evaluator.Evaluate({});
  return Within(*program_->source, [&] { return ToValue(result); });
}

std::int64_t Expression::EvaluateInteger(const Scope& scope) const {
  const Operand result = Evaluator(*this, scope).EvaluateNumber({});
  if (result.is_integer()) return result.integer();
  if (result.number() != std::floor(result.number())) {
    throw ErrorFor(fmt::format("expected a whole number, not {}; divide with // or ceil_div",
                               result.number()));
  }
  return Within(*program_->source, [&] { return expr::Truncate(result.number()); });
}

double Expression::EvaluateNumber(const Scope& scope) const {
  return Evaluator(*this, scope).EvaluateNumber({}).number();
}

std::vector<Value> Expression::EvaluateList(const Scope& scope) const {
  Evaluator evaluator(*this, scope);
  const Operand result = evaluator.Evaluate({});
  return Within(*program_->source, [&] { return ToValueList(result); });
}

bool Expression::Holds(const Scope& scope) const {
  Evaluator evaluator(*this, scope);
  const Operand result = evaluator.TryEvaluate({});
  if (result.kind() == Operand::Kind::kFailure) throw ErrorFor(result.text());
  return result.truth();
}

std::vector<Expression> Expression::Conjuncts() const {
  if (program_->root.kind != expr::Node::Kind::kAnd) return {*this};
  std::vector<const expr::Node*> nodes;
  FindConjuncts(program_->root, nodes);
  std::vector<Expression> conjuncts;
  conjuncts.reserve(nodes.size());
  for (const expr::Node* node : nodes) {
    conjuncts.push_back(Expression(std::make_shared<expr::Program>(program_->source, *node)));
  }
  return conjuncts;
}

Error Expression::ErrorFor(std::string_view cause) const {
  return ErrorIn(*program_->source, cause);
}

}  // namespace tunefleet
