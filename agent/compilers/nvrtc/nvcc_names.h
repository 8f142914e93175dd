#pragma once

#include <set>
#include <string>
#include <string_view>

namespace tunefleet::agent {

// nvcc includes much of the C and C++ libraries by itself, and NVRTC none. Returns the lines that
// declare those of their names which NVRTC's `log` misses. Nothing else is declared, since a source
// for NVRTC may have its own `int64_t`.
[[nodiscard]] std::set<std::string> DeclarationsMissedIn(std::string_view log);

}  // namespace tunefleet::agent
