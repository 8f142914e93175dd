#include "core/job/requirement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include "core/job/checks.h"

namespace tunefleet {
namespace {

// `text`, cut at each run of the characters of comparisons, and at each `and` and `or`, outside
// brackets. Those are the pieces at the odd places.
std::vector<std::string> SplitAtComparisons(std::string_view text) {
  std::vector<std::string> pieces(1);
  for (int depth = 0; !text.empty();) {
    std::size_t length = std::min(text.find_first_not_of("<>=!"), text.size());
    const bool is_shift = text.starts_with("<<") || text.starts_with(">>");
    if (text.starts_with(" and ")) length = 5;
    if (text.starts_with(" or ")) length = 4;
    if (length > 0 && depth == 0 && !is_shift) {
      pieces.emplace_back(text.substr(0, length));
      pieces.emplace_back();
    } else {
      depth += static_cast<int>(text[0] == '(' || text[0] == '[') -
               static_cast<int>(text[0] == ')' || text[0] == ']');
      length = std::max<std::size_t>(length, 1);
      pieces.back() += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return pieces;
}

// As a share of the sizes of both sides, or of 1 for a side of 0, as in `spill_bytes == 0`.
double GapBetween(double left, std::string_view comparison, double right) {
  const bool holds = (comparison.starts_with('<') && left < right) ||
                     (comparison.starts_with('>') && left > right) || comparison == "!=";
  if (holds) return 0;
  const double zeros = left == 0 || right == 0 ? 1 : 0;
  return std::abs(left - right) / (std::abs(left) + std::abs(right) + zeros);
}

}  // namespace

Requirement::Requirement(const std::string& text, const std::string& field, LetList let)
    : let_(std::move(let)), formula_(Expression(text, field, "requirement"), let_) {}

std::optional<double> Requirement::NumberOf(const std::string& text, const Scope& scope) const {
  try {
    const Formula formula(Expression(text), let_);
    FormulaEvaluator evaluator(formula, scope);
    const Operand value = evaluator.TryEvaluate({});
    if (value.kind() == Operand::Kind::kInteger) return static_cast<double>(value.integer());
    if (value.kind() == Operand::Kind::kFloat && std::isfinite(value.number())) {
      return value.number();
    }
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

// The widest gap between the sides of a comparison that fails.
double Requirement::DistanceIn(const Scope& scope) const {
  constexpr double kOnTheLimit = 1e-12;
  const std::vector<std::string> pieces = SplitAtComparisons(formula_.expression().text());
  std::optional<double> widest;
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    if (pieces[i].starts_with(' ')) continue;
    const std::optional<double> left = NumberOf(pieces[i - 1], scope);
    const std::optional<double> right = NumberOf(pieces[i + 1], scope);
    if (!left || !right) continue;
    widest = std::max(widest.value_or(kOnTheLimit), GapBetween(*left, pieces[i], *right));
  }
  return widest.value_or(1);
}

std::optional<Breach> Requirement::Check(const Scope& scope) const {
  const std::string condition = job_checks::Quoted(formula_.expression().text());
  for (const std::string& name : formula_.names()) {
    if (scope.Find(name) != nullptr) continue;
    return Breach{.text = fmt::format("recorded no {}, which {} needs", name, condition),
                  .unrecorded = name};
  }
  FormulaEvaluator evaluator(formula_, scope);
  const Operand result = evaluator.TryEvaluate({});
  if (result.kind() == Operand::Kind::kFailure) {
    return Breach{.text = fmt::format("cannot be held to {}: {}", condition, result.text())};
  }
  if (result.truth()) return std::nullopt;
  std::vector<std::string> values;
  for (const std::string& name : formula_.expression().names()) {
    if (const std::optional<double> value = NumberOf(name, scope)) {
      values.push_back(fmt::format("{}={:.7g}", name, *value));
    }
  }
  return Breach{.text = fmt::format("breaks {}{}{}", condition, values.empty() ? "" : " with ",
                                    fmt::join(values, ", ")),
                .distance = DistanceIn(scope)};
}

}  // namespace tunefleet
