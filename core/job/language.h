#pragma once

#include <array>
#include <string_view>

namespace tunefleet {

// The values of v1::Kernel::language.
inline constexpr auto kLanguages =
    std::to_array<std::string_view>({"cuda", "opencl", "c", "c++", "fortran"});

// Host code runs in the worker's own process, and has no launch.
[[nodiscard]] constexpr bool IsHostLanguage(std::string_view language) {
  return language == "c" || language == "c++" || language == "fortran";
}

}  // namespace tunefleet
