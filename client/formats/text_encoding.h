#pragma once

#include <string>
#include <string_view>

namespace tunefleet::formats {

// A source as a compiler wants it: with LF and no BOM, and in UTF-8 if its BOM says UTF-16. Other
// bytes stay as they are. Throws Error for broken UTF-16.
[[nodiscard]] std::string DecodeSource(std::string bytes);

// The same for a file that has to be text. Throws LineError for a NUL, and for what is not UTF-8.
[[nodiscard]] std::string DecodeText(std::string_view bytes);

}  // namespace tunefleet::formats
