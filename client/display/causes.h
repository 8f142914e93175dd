#pragma once

#include <string>
#include <string_view>

namespace tunefleet::client {

// The line of a trial's message that says the most: of a compiler's log, its first error, with
// its place.
[[nodiscard]] std::string CauseOf(std::string_view message);

// The same for failures that have one status, and causes that differ only in numbers.
[[nodiscard]] std::string CauseKey(std::string_view status, std::string_view message);

}  // namespace tunefleet::client
