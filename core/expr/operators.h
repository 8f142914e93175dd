#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tunefleet::expr {

// clang-format off
enum class Operator : std::uint8_t {
  kAdd, kSubtract, kMultiply, kDivide, kFloorDivide, kModulo, kPower,
  kShiftLeft, kShiftRight, kBitAnd, kBitXor, kBitOr,
  kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual, kIn, kNotIn,
  kInvert, kNot,
};

inline constexpr auto kOperatorSpellings = std::to_array<std::string_view>({
  "+", "-", "*", "/", "//", "%", "**",
  "<<", ">>", "&", "^", "|",
  "==", "!=", "<", "<=", ">", ">=", "in", "not in",
  "~", "not",
});
// clang-format on

[[nodiscard]] constexpr std::string_view SpellingOf(Operator op) {
  return kOperatorSpellings[static_cast<std::size_t>(op)];
}

}  // namespace tunefleet::expr
