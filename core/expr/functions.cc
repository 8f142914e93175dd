#include "core/expr/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/suggestion.h"
#include "core/base/text.h"
#include "core/expr/arithmetic.h"
#include "core/expr/comparison.h"
#include "core/expr/lexer.h"
#include "core/expr/sequence.h"

namespace tunefleet::expr {
namespace {

using Arguments = std::span<const Operand>;

Operand RequireNumber(Operand operand) {
  if (operand.is_number()) return operand;
  throw BadInput(fmt::format("expected a number, not {}", operand.type_name()));
}

template <typename Rounding>
Operand ToWhole(Operand number, Rounding rounding) {
  if (RequireNumber(number).is_integer()) return Operand::Integer(number.integer());
  return Operand::Integer(Truncate(rounding(number.number())));
}

// The argument of int() or float(), where a string stands for the decimal number in it.
Operand ToConvert(Operand operand, bool whole, Workspace& workspace) {
  if (operand.kind() != Operand::Kind::kString) return RequireNumber(operand);
  std::string_view digits = operand.text();
  workspace.Spend(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t\r\n"), digits.size()));
  digits = digits.substr(0, digits.find_last_not_of(" \t\r\n") + 1);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  while (digits.size() > 1 && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9') {
    digits.remove_prefix(1);
  }
  const std::optional<Value> number = ReadNumber(digits);
  if (!number || digits.find_first_of("xXoObB") != std::string_view::npos ||
      (whole && !Operand::Of(*number).is_integer())) {
    throw BadInput(fmt::format("\"{}\" is not {}", CleanText(operand.text(), 40),
                               whole ? "an integer" : "a number"));
  }
  const Operand value =
      whole ? Operand::Of(*number) : Operand::Float(Operand::Of(*number).number());
  return negative ? ApplyUnary(Operator::kSubtract, value) : value;
}

Operand CallInt(Arguments arguments, Workspace& workspace) {
  return ToWhole(ToConvert(arguments[0], /*whole=*/true, workspace), [](double x) { return x; });
}

Operand CallFloat(Arguments arguments, Workspace& workspace) {
  return Operand::Float(ToConvert(arguments[0], /*whole=*/false, workspace).number());
}

Operand CallCeil(Arguments arguments, Workspace& /*workspace*/) {
  return ToWhole(arguments[0], [](double x) { return std::ceil(x); });
}

Operand CallFloor(Arguments arguments, Workspace& /*workspace*/) {
  return ToWhole(arguments[0], [](double x) { return std::floor(x); });
}

Operand CallRound(Arguments arguments, Workspace& workspace) {
  if (arguments.size() == 1)
    return ToWhole(arguments[0], [](double x) { return std::nearbyint(x); });
  workspace.Spend(100);  // It prints the number and reads it back.
  return RoundToDigits(RequireNumber(arguments[0]),
                       RequireInteger(arguments[1], "a count of digits"));
}

Operand CallAbs(Arguments arguments, Workspace& /*workspace*/) {
  const Operand number = RequireNumber(arguments[0]);
  if (!number.is_integer()) return Operand::Float(std::fabs(number.number()));
  return ApplyUnary(number.integer() < 0 ? Operator::kSubtract : Operator::kAdd, number);
}

Operand CallLog2(Arguments arguments, Workspace& /*workspace*/) {
  const double number = RequireNumber(arguments[0]).number();
  if (number <= 0) throw BadInput(fmt::format("log2 of {} is not defined", number));
  return Operand::Float(std::log2(number));
}

Operand CallSqrt(Arguments arguments, Workspace& /*workspace*/) {
  const double number = RequireNumber(arguments[0]).number();
  if (number < 0) throw BadInput(fmt::format("sqrt of {} is not defined", number));
  return Operand::Float(std::sqrt(number));
}

Operand CallCeilDiv(Arguments arguments, Workspace& /*workspace*/) {
  const Operand left = RequireNumber(arguments[0]);
  const Operand right = RequireNumber(arguments[1]);
  const Operand floor = ApplyToNumbers(Operator::kFloorDivide, left, right);
  if (!floor.has_value()) return floor;
  const bool has_rest = ApplyToNumbers(Operator::kModulo, left, right).truth();
  return ToWhole(ApplyToNumbers(Operator::kAdd, floor, Operand::Bool(has_rest)),
                 [](double x) { return x; });
}

// Stored trials rest on fills made by it: keep the numbers.
Operand CallNormal(Arguments arguments, Workspace& /*workspace*/) {
  std::uint64_t key = 0;
  for (const Operand argument : arguments) {
    const std::int64_t part = RequireInteger(argument, "an argument of normal");
    key = Random(key + static_cast<std::uint64_t>(part)).Next();
  }
  return Operand::Float(Random(key).Normal());
}

Operand CallRange(Arguments arguments, Workspace& workspace) {
  const auto bound = [&](std::size_t i) {
    return RequireInteger(arguments[i], "an argument of range");
  };
  if (arguments.size() == 1) return MakeRange(0, bound(0), 1, workspace);
  return MakeRange(bound(0), bound(1), arguments.size() == 3 ? bound(2) : 1, workspace);
}

Operand CallLen(Arguments arguments, Workspace& workspace) {
  if (arguments[0].kind() == Operand::Kind::kLength)
    return Operand::Integer(arguments[0].integer());
  return Operand::Integer(Sequence(arguments[0], workspace).size());
}

Operand CallList(Arguments arguments, Workspace& workspace) {
  const Sequence items(arguments.empty() ? Operand::Items({}) : arguments[0], workspace);
  const std::span<Operand> list = workspace.NewItems(static_cast<std::uint64_t>(items.size()));
  for (std::int64_t i = 0; Operand & item : list) item = items[i++];
  return Operand::Items(list);
}

template <Operator kBetter>
Operand CallExtreme(Arguments arguments, Workspace& workspace) {
  const Sequence items(arguments.size() == 1 ? arguments[0] : Operand::Items(arguments), workspace);
  if (items.size() == 0) throw BadInput("an empty list has no min or max");
  Operand extreme = items[0];
  for (std::int64_t i = 1; i < items.size(); ++i) {
    workspace.Spend(1);
    if (Compare(kBetter, items[i], extreme, workspace)) extreme = items[i];
  }
  return extreme;
}

Operand CallSum(Arguments arguments, Workspace& workspace) {
  const Sequence items(arguments[0], workspace);
  Operand sum = arguments.size() == 2 ? arguments[1] : Operand::Integer(0);
  if (sum.kind() == Operand::Kind::kString) throw BadInput("sum cannot add strings");
  for (std::int64_t i = 0; i < items.size(); ++i) {
    workspace.Spend(1);
    sum = Apply(Operator::kAdd, sum, items[i], workspace);
  }
  return sum;
}

// any() looks for a true item, all() for a false one.
template <bool kSought>
Operand CallSeek(Arguments arguments, Workspace& workspace) {
  const Sequence items(arguments[0], workspace);
  for (std::int64_t i = 0; i < items.size(); ++i) {
    workspace.Spend(1);
    if (items[i].truth() == kSought) return Operand::Bool(kSought);
  }
  return Operand::Bool(!kSought);
}

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", 1, 1, CallAbs},
    {"all", 1, 1, CallSeek<false>, false},
    {"any", 1, 1, CallSeek<true>, true},
    {"ceil", 1, 1, CallCeil},
    {"ceil_div", 2, 2, CallCeilDiv},
    {"float", 1, 1, CallFloat},
    {"floor", 1, 1, CallFloor},
    {"int", 1, 1, CallInt},
    {"len", 1, 1, CallLen},
    {"list", 0, 1, CallList},
    {"log2", 1, 1, CallLog2},
    {"max", 1, kAnyNumber, CallExtreme<Operator::kGreater>},
    {"min", 1, kAnyNumber, CallExtreme<Operator::kLess>},
    {"normal", 1, 2, CallNormal},
    {"range", 1, 3, CallRange},
    {"round", 1, 2, CallRound},
    {"sqrt", 1, 1, CallSqrt},
    {"sum", 1, 2, CallSum},
});

}  // namespace

void Function::RequireArgumentCount(std::size_t count) const {
  if (count >= fewest_arguments && count <= most_arguments) return;
  const bool too_few = count < fewest_arguments;
  const std::size_t bound = too_few ? fewest_arguments : most_arguments;
  std::string_view qualifier = too_few ? "at least " : "at most ";
  if (fewest_arguments == most_arguments) qualifier = "";
  throw BadInput(fmt::format("{} takes {}{} argument{}, not {}", name, qualifier, bound,
                             bound == 1 ? "" : "s", count));
}

const Function& FunctionNamed(std::string_view name) {
  constexpr std::string_view kModule = "math.";
  const std::string_view bare = name.starts_with(kModule) ? name.substr(kModule.size()) : name;
  const auto* const found = std::ranges::find(kFunctions, bare, &Function::name);
  if (found != kFunctions.end()) return *found;
  std::vector<std::string> known;
  known.reserve(kFunctions.size());
  for (const Function& function : kFunctions) known.emplace_back(function.name);
  throw BadInput(
      fmt::format("unknown function \"{}\"{}", CleanText(name, 80), DidYouMean(bare, known)));
}

}  // namespace tunefleet::expr
