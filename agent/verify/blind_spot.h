#pragma once

#include <algorithm>
#include <span>
#include <string>

namespace tunefleet::agent {

// What the comparison of an output cannot show.
struct BlindSpot {
  std::string why{};  // Why a config that does no work would pass. Empty if it would not.
  // True if that is although the right output does take work, which a config could skip unseen.
  bool hides_work = false;
};

// Of several outputs together. One without a blind spot makes up for the others, unless those hide
// work.
[[nodiscard]] inline BlindSpot CommonBlindSpot(std::span<const BlindSpot> spots) {
  const auto hiding = std::ranges::find_if(spots, &BlindSpot::hides_work);
  if (hiding != spots.end()) return *hiding;
  if (spots.empty() || std::ranges::count(spots, "", &BlindSpot::why) > 0) return {};
  return spots.front();
}

}  // namespace tunefleet::agent
