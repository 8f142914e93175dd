#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tunefleet {

// True for well-formed UTF-8 without NUL, which is what protobuf, JSON and PostgreSQL all accept.
[[nodiscard]] bool IsCleanText(std::string_view text);

// `bytes` as clean text of at most `limit` bytes, for the output of compilers and kernels. Bytes
// that are not clean become "?", and text that is cut ends in "...".
[[nodiscard]] std::string CleanText(std::string_view bytes, std::size_t limit);

}  // namespace tunefleet
