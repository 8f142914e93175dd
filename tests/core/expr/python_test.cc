// Compares the language with the real Python, on generated expressions.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstdio>
#include <memory>
#include <sstream>

#include "core/expr/evaluator.h"
#include "core/expr/sequence.h"

namespace tunefleet {
namespace {

std::string Spell(Operand operand) {
  const std::string type(operand.type_name());
  if (operand.kind() == Operand::Kind::kDivisionByZero) return "division by zero";
  if (operand.kind() == Operand::Kind::kFailure) return "error";
  if (operand.kind() == Operand::Kind::kString) return type + ":" + std::string(operand.text());
  if (operand.is_integer()) return type + ":" + std::to_string(operand.integer());
  if (operand.is_number())
    return fmt::format("float:{:x}", std::bit_cast<std::uint64_t>(operand.number()));
  expr::Workspace workspace;
  const expr::Sequence items(operand, workspace);
  std::string text = type + "(";
  for (std::int64_t i = 0; i < items.size(); ++i) text += Spell(items[i]) + ",";
  return text + ")";
}

std::string AskPython() {
  // NOLINTNEXTLINE(cert-env33-c): a fixed command
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(
      popen("python3 tests/core/expr/python_oracle.py 1 15000", "r"), pclose);
  std::string output;
  for (int c = 0; pipe != nullptr && (c = std::fgetc(pipe.get())) != EOF;)
    output += static_cast<char>(c);
  return output;
}

TEST(Python, AgreesOnGeneratedExpressions) {
  Scope scope(Values{{"n", 12}, {"m", -5}, {"x", 2.5}, {"on", true}, {"s", "float"}});
  scope.SetList("sizes", {4, 8, 16});
  std::istringstream lines(AskPython());
  int with_value = 0;
  for (std::string text, outcome;
       std::getline(lines, text, '\t') && std::getline(lines, outcome);) {
    Evaluator evaluator(Expression(text), scope);
    const Operand result = evaluator.TryEvaluate({});
    EXPECT_EQ(Spell(result), outcome) << text;
    with_value += result.has_value() ? 1 : 0;
  }
  EXPECT_GT(with_value, 9000);
}

}  // namespace
}  // namespace tunefleet
