#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "core/job/element_type.h"

// The quick pass over an output, which nearly always settles that it is right.
namespace tunefleet::agent {

// No cap holds a float closer than this to the right one, in units of its last place.
inline constexpr double kRoundingUlps = 4;

// The distance from 1 to the next number of a float type, or of a complex type's parts.
[[nodiscard]] double EpsilonOf(ElementType type);

// The unit in the last place of a number of that type and magnitude.
[[nodiscard]] double UlpOf(ElementType type, double magnitude);

// How far an element may be from the right one.
struct Bound {
  // By the element's size.
  [[nodiscard]] double Tolerated(double magnitude) const { return slack + rtol * magnitude; }
  // The same, and under the cap.
  [[nodiscard]] double Allowed(ElementType type, double magnitude) const;

  double slack = 0;
  double rtol = 0;
  double cap = std::numeric_limits<double>::infinity();  // By the work that the kernel did.
};

// What is enough for each part of an element, so that the whole is within a Bound:
//
//   error < min(slack + rtol * |right|, max(cap, rounding * (the power of two below |right|)))
struct PartBound {
  PartBound(ElementType type, const Bound& bound);

  double slack;
  double rtol;
  double cap;
  double rounding;
};

struct QuickVerdict {
  QuickVerdict& operator+=(const QuickVerdict& more) {
    clear = clear && more.clear;
    shares += more.shares;
    return *this;
  }

  // Each element has the right one's bits, or both are finite and within the bound. False is no
  // verdict: the elements have to be judged one by one.
  bool clear = true;
  // The sum of the finite errors, each as a share of what is Tolerated.
  double shares = 0;
};

// `right` is as long as `got`.
[[nodiscard]] QuickVerdict QuickCheck(ElementType type, std::span<const std::byte> got,
                                      const std::byte* right, const Bound& bound);

// For a float or complex type.
[[nodiscard]] bool AllFinite(ElementType type, std::span<const std::byte> elements);

}  // namespace tunefleet::agent
