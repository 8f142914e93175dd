#pragma once

#include <cstdint>

#include "core/base/error.h"
#include "core/expr/operand.h"
#include "core/expr/operators.h"

// Python's arithmetic, on 64-bit integers and doubles. Where Python raises ZeroDivisionError the
// result is Operand::DivisionByZero(), since constraints meet that too often to throw it. Other
// failures throw Error with only the cause.
namespace tunefleet::expr {

[[nodiscard]] Operand ApplyToNumbers(Operator op, Operand left, Operand right);

// `op` is one of + - ~ and `not`.
[[nodiscard]] Operand ApplyUnary(Operator op, Operand operand);

// Drops the fraction.
[[nodiscard]] std::int64_t Truncate(double number);

// `number` rounded to `digits` decimals, half to even. It keeps its type.
[[nodiscard]] Operand RoundToDigits(Operand number, std::int64_t digits);

[[nodiscard]] Error Overflow();
[[nodiscard]] Error WrongTypes(Operator op, Operand left, Operand right);

}  // namespace tunefleet::expr
