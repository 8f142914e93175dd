#pragma once

#include "core/search/history.h"

namespace tunefleet {

// From this likeness on, what is good for one search is likely to be good for the other.
inline constexpr float kLikenessOfKin = 0.8F;

// How alike two searches order the configs that both have finished: a cautious estimate of the
// correlation of their ranks, from -1 to 1. A search that has only just begun is everyone's kin.
[[nodiscard]] float Likeness(const History& one, const History& other);

}  // namespace tunefleet
