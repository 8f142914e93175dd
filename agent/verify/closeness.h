#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

#include "core/job/element_type.h"

// Whether a number is close enough to the right one. Inline, since each element of an output asks.
namespace tunefleet::agent {

// For a comparison across two types.
[[nodiscard]] inline Tolerance Looser(const Tolerance& a, const Tolerance& b) {
  return {.rtol = std::max(a.rtol, b.rtol),
          .atol = std::max(a.atol, b.atol),
          .rms_tol = std::max(a.rms_tol, b.rms_tol),
          .given = a.given || b.given};
}

// std::abs is slow, and most numbers are real.
[[nodiscard]] inline double Magnitude(std::complex<double> number) {
  return number.imag() == 0 ? std::abs(number.real()) : std::abs(number);
}

[[nodiscard]] inline bool IsNan(std::complex<double> number) {
  return std::isnan(number.real()) || std::isnan(number.imag());
}

[[nodiscard]] inline bool Within(std::complex<double> got, std::complex<double> right,
                                 double allowed) {
  if (IsNan(right)) return IsNan(got);
  return got == right || (std::isfinite(Magnitude(right)) && Magnitude(got - right) <= allowed);
}

// Only equal integers agree, unless their argument has tolerances of its own.
[[nodiscard]] inline bool IntegersWithin(std::uint64_t got, std::uint64_t right, bool is_signed,
                                         const Tolerance& tolerance) {
  const auto number = [&](std::uint64_t bits) -> long double {
    if (is_signed) return static_cast<std::int64_t>(bits);
    return bits;
  };
  return std::abs(number(got) - number(right)) <=
         tolerance.Allowed(static_cast<double>(std::abs(number(right))), 0);
}

}  // namespace tunefleet::agent
