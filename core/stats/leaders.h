#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <vector>

#include "core/stats/estimate.h"

namespace tunefleet {

inline constexpr std::size_t kMaxLeaders = 16;

// Which trials go to the final, as indices, best first. Lower is better, and values are positive.
// They are those that may be the best for all that their intervals say, and always the best three,
// since a leader can fail in the final. There are more than eight only where noise hides the order.
[[nodiscard]] std::vector<std::size_t> PickLeaders(std::span<const Estimate> trials);

// How long a final may sample, after a search that took `search`, if running each contender once
// takes `round`. Most finals are settled sooner.
[[nodiscard]] std::chrono::nanoseconds DefaultFinalTime(std::chrono::nanoseconds search,
                                                        std::chrono::nanoseconds round);

}  // namespace tunefleet
