#pragma once

#include <span>
#include <string>
#include <string_view>

namespace tunefleet {

// `; did you mean "block_x"?` for the name in `known` that is nearest to `unknown`, to end an error
// message with. Empty when none is near enough to be a slip of the hand.
[[nodiscard]] std::string DidYouMean(std::string_view unknown, std::span<const std::string> known);

}  // namespace tunefleet
