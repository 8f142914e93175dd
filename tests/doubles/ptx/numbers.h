#pragma once

// Between a register's bits and the number that they mean.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tests/doubles/ptx/module.h"

namespace tunefleet::doubles {

using Integer = __int128;  // Holds every signed and unsigned value.

[[nodiscard]] inline std::uint64_t LowBits(std::uint64_t bits, std::uint64_t count) {
  return count >= 64 ? bits : bits & ((std::uint64_t{1} << count) - 1);
}

[[nodiscard]] inline Integer ToInteger(std::uint64_t bits, Type type) {
  if (type.kind != 's') return LowBits(bits, type.bits * type.lanes);
  return static_cast<std::int64_t>(bits << (64 - type.bits)) >> (64 - type.bits);
}

[[nodiscard]] inline double ToReal(std::uint64_t bits, Type type) {
  if (type.bits == 64) return std::bit_cast<double>(bits);
  if (type.bits == 32 || type.kind == 'h') {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits << (32 - type.bits)));
  }
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const int fraction = static_cast<int>(bits & 1023);
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

// Rounds to the nearest, whatever the instruction asks for.
[[nodiscard]] inline std::uint64_t FromReal(double value, Type type) {
  if (type.bits == 64) return std::bit_cast<std::uint64_t>(value);
  if (std::isnan(value)) return LowBits(~std::uint64_t{0}, type.bits - 1);
  if (type.bits == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  const int fraction_bits = type.kind == 'h' ? 7 : 10;
  const int least_exponent = type.kind == 'h' ? -126 : -14;
  const double size = std::min(std::abs(value), 1e40);
  const int exponent = size == 0 ? least_exponent : std::max(std::ilogb(size), least_exponent);
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, fraction_bits - exponent)));
  const int infinity = 0x7fff >> fraction_bits << fraction_bits;
  return std::min(((exponent - least_exponent) << fraction_bits) + steps, infinity) |
         (std::signbit(value) ? 0x8000 : 0);
}

}  // namespace tunefleet::doubles
