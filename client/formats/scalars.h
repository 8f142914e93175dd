#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/value.h"

// The meaning of unquoted text.
namespace tunefleet::formats {

[[nodiscard]] std::string LowerCase(std::string_view text);

// "./out.txt" is "out.txt".
[[nodiscard]] std::string WithoutDotSlash(std::string_view path);

// Empty, `~` or `null`.
[[nodiscard]] bool IsNullText(std::string_view text);

// A boolean or number as YAML 1.2 reads it, also with underscores between digits; anything else is
// a string. A float may be infinite or NaN. Throws Error for a number beyond its type's range.
[[nodiscard]] Value PlainValue(std::string_view text);

// "5s", "1.5 min", "1h30m", or a number of seconds. It saturates at a century.
[[nodiscard]] std::optional<std::chrono::nanoseconds> DurationFromText(std::string_view text);

}  // namespace tunefleet::formats
