#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

namespace tunefleet {

// Seeded random numbers (SplitMix64) that are the same with every standard library, which the
// distributions of <random> are not. Stored trials rest on fills made by it: keep the sequence.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t Next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // Uniform in [0, bound). `bound` is positive.
  std::uint64_t Below(std::uint64_t bound) {
    const std::uint64_t biased = -bound % bound;
    std::uint64_t bits = Next();
    while (bits < biased) bits = Next();
    return bits % bound;
  }

  // Uniform in [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  // Standard normal.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

  template <typename Sequence>
  void Shuffle(Sequence& items) {
    for (std::uint64_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[Below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace tunefleet
