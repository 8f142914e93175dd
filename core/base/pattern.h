#pragma once

#include <string_view>

namespace tunefleet {

// Whether all of `text` matches `pattern`, ignoring case. In a pattern * stands for any characters
// and ? for one; nothing else is special.
[[nodiscard]] bool MatchesPattern(std::string_view pattern, std::string_view text);

}  // namespace tunefleet
