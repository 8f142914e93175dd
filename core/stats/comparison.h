#pragma once

#include <span>

namespace tunefleet {

// Times that differ by less than this share tie, however many samples there are: two copies of one
// kernel can differ by that much through where their code happens to lie.
inline constexpr double kTieMargin = 0.01;

// Whether the times in `a` are shorter than those in `b` by more than the noise. Both come from one
// final. The fewer samples there are, the larger the difference has to be: with one each it is a
// factor of 1.5. False if either is empty.
[[nodiscard]] bool Beats(std::span<const double> a, std::span<const double> b);

}  // namespace tunefleet
