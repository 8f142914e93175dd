#include "core/expr/arithmetic.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

namespace tunefleet::expr {
namespace {

__extension__ using Wide = __int128;

Operand Narrowed(Wide number) {
  if (number != static_cast<std::int64_t>(number)) throw Overflow();
  return Operand::Integer(static_cast<std::int64_t>(number));
}

std::uint64_t Magnitude(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return number < 0 ? -bits : bits;
}

// Rounds once, which converting integers above 2^53 to doubles first would not.
double TrueQuotient(std::int64_t left, std::int64_t right) {
  const std::uint64_t numerator = Magnitude(left);
  const std::uint64_t denominator = Magnitude(right);
  if (numerator == 0 || (numerator | denominator) >> 53 == 0) {
    return static_cast<double>(left) / static_cast<double>(right);
  }
  const int shift = 63 + std::countl_zero(numerator);
  const Wide scaled = Wide{numerator} << shift;
  const Wide inexact = scaled % denominator == 0 ? 0 : 1;
  const double quotient = std::ldexp(static_cast<double>(scaled / denominator | inexact), -shift);
  return (left < 0) == (right < 0) ? quotient : -quotient;
}

Operand DivideIntegers(Operator op, std::int64_t left, std::int64_t right) {
  if (right == 0) return Operand::DivisionByZero();
  if (op == Operator::kDivide) return Operand::Float(TrueQuotient(left, right));
  if (right == -1) return Narrowed(op == Operator::kModulo ? 0 : -Wide{left});
  const std::int64_t remainder = left % right;
  const bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
  if (op == Operator::kModulo) return Operand::Integer(rounded_up ? remainder + right : remainder);
  return Operand::Integer(left / right - (rounded_up ? 1 : 0));
}

Operand DivideFloats(Operator op, double left, double right) {
  if (right == 0) return Operand::DivisionByZero();
  if (op == Operator::kDivide) return Operand::Float(left / right);
  const double remainder = std::fmod(left, right);
  const bool rounded_up = remainder != 0 && (remainder < 0) != (right < 0);
  if (op == Operator::kModulo) {
    return Operand::Float(rounded_up ? remainder + right : std::copysign(remainder, right));
  }
  // This is whole but for the rounding of the division.
  const double quotient = (left - remainder) / right - (rounded_up ? 1 : 0);
  if (quotient == 0) return Operand::Float(std::copysign(0.0, left / right));
  const double whole = std::floor(quotient);
  return Operand::Float(quotient - whole > 0.5 ? whole + 1 : whole);
}

Operand FloatPower(double base, double exponent) {
  const double power = std::pow(base, exponent);
  if (std::isfinite(power) || !std::isfinite(base) || !std::isfinite(exponent)) {
    return Operand::Float(power);
  }
  if (base == 0) return Operand::DivisionByZero();
  throw BadInput(std::isnan(power) ? "a negative number has no real fractional power"
                                   : "a power is too large for a float");
}

Operand IntegerPower(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0) return FloatPower(static_cast<double>(base), static_cast<double>(exponent));
  std::int64_t power = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) power = Narrowed(Wide{power} * base).integer();
    if (exponent > 1) base = Narrowed(Wide{base} * base).integer();
  }
  return Operand::Integer(power);
}

Operand Shift(Operator op, std::int64_t number, std::int64_t count) {
  if (count < 0) throw BadInput("a shift count is negative");
  if (op == Operator::kShiftRight) return Operand::Integer(number >> (count < 63 ? count : 63));
  if (count > 63 && number != 0) throw Overflow();
  return Narrowed(count > 63 ? 0 : Wide{number} << count);
}

Operand ApplyToIntegers(Operator op, Operand left, Operand right) {
  const std::int64_t a = left.integer();
  const std::int64_t b = right.integer();
  const auto bitwise = [&](std::int64_t bits) {
    const bool logical =
        left.kind() == Operand::Kind::kBool && right.kind() == Operand::Kind::kBool;
    return logical ? Operand::Bool(bits != 0) : Operand::Integer(bits);
  };
  switch (op) {
    case Operator::kAdd:
      return Narrowed(Wide{a} + b);
    case Operator::kSubtract:
      return Narrowed(Wide{a} - b);
    case Operator::kMultiply:
      return Narrowed(Wide{a} * b);
    case Operator::kPower:
      return IntegerPower(a, b);
    case Operator::kShiftLeft:
    case Operator::kShiftRight:
      return Shift(op, a, b);
    case Operator::kBitAnd:
      return bitwise(a & b);
    case Operator::kBitXor:
      return bitwise(a ^ b);
    case Operator::kBitOr:
      return bitwise(a | b);
    default:
      return DivideIntegers(op, a, b);
  }
}

Operand RoundInteger(std::int64_t number, std::int64_t digits) {
  if (digits < -19) return Operand::Integer(0);
  Wide unit = 1;
  for (; digits < 0; ++digits) unit *= 10;
  Wide units = Magnitude(number) / unit;
  const Wide twice_rest = 2 * (Magnitude(number) % unit);
  if (twice_rest > unit || (twice_rest == unit && units % 2 == 1)) ++units;
  return Narrowed(number < 0 ? -units * unit : units * unit);
}

double RoundFloat(double number, std::int64_t digits) {
  constexpr int kMostDecimals = 323;
  constexpr int kMostWholeDigits = std::numeric_limits<double>::max_exponent10;
  if (!std::isfinite(number) || digits > kMostDecimals) return number;
  if (digits < -kMostWholeDigits) return std::copysign(0.0, number);
  if (digits < 0) {
    const double unit = std::pow(10.0, static_cast<double>(-digits));
    return std::copysign(number - std::remainder(number, unit), number);
  }
  // Through decimal text, since scaling by a power of ten would round a second time.
  std::array<char, kMostWholeDigits + kMostDecimals + 8> text{};
  const auto written = std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed,
                                     static_cast<int>(digits));
  std::from_chars(text.data(), written.ptr, number);
  return number;
}

}  // namespace

Operand ApplyToNumbers(Operator op, Operand left, Operand right) {
  if (left.is_integer() && right.is_integer()) return ApplyToIntegers(op, left, right);
  switch (op) {
    case Operator::kAdd:
      return Operand::Float(left.number() + right.number());
    case Operator::kSubtract:
      return Operand::Float(left.number() - right.number());
    case Operator::kMultiply:
      return Operand::Float(left.number() * right.number());
    case Operator::kPower:
      return FloatPower(left.number(), right.number());
    case Operator::kDivide:
    case Operator::kFloorDivide:
    case Operator::kModulo:
      return DivideFloats(op, left.number(), right.number());
    default:
      throw WrongTypes(op, left, right);
  }
}

Operand ApplyUnary(Operator op, Operand operand) {
  if (op == Operator::kNot) return Operand::Bool(!operand.truth());
  if (operand.is_integer()) {
    if (op == Operator::kSubtract) return Narrowed(-Wide{operand.integer()});
    return Operand::Integer(op == Operator::kInvert ? ~operand.integer() : operand.integer());
  }
  if (!operand.is_number() || op == Operator::kInvert) {
    throw BadInput(fmt::format("cannot apply {} to {}", SpellingOf(op), operand.type_name()));
  }
  return op == Operator::kSubtract ? Operand::Float(-operand.number()) : operand;
}

std::int64_t Truncate(double number) {
  if (std::isnan(number)) throw BadInput("NaN is not an integer");
  if (number < -0x1p63 || number >= 0x1p63) throw Overflow();
  return static_cast<std::int64_t>(number);
}

Operand RoundToDigits(Operand number, std::int64_t digits) {
  return number.is_integer() ? RoundInteger(number.integer(), digits)
                             : Operand::Float(RoundFloat(number.number(), digits));
}

Error Overflow() { return BadInput("an integer overflows 64 bits"); }

Error WrongTypes(Operator op, Operand left, Operand right) {
  return BadInput(fmt::format("cannot apply {} to {} and {}", SpellingOf(op), left.type_name(),
                              right.type_name()));
}

}  // namespace tunefleet::expr
