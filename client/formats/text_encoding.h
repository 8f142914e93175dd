#pragma once

#include <string>
#include <string_view>

namespace tunefleet::formats {

// `bytes` in UTF-8 if they start with a UTF-16 BOM, as PowerShell writes; otherwise unchanged.
// Throws Error for broken UTF-16.
[[nodiscard]] std::string WithoutUtf16(std::string bytes);

// A file as an editor saved it, in UTF-8 with LF and no BOM. A line that is not UTF-8 is taken as
// Latin-1. Throws LineError if it holds a NUL.
[[nodiscard]] std::string DecodeText(std::string_view bytes);

}  // namespace tunefleet::formats
