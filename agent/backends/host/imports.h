#pragma once

#include <string_view>

namespace tunefleet::agent {

// Reading the C library's symbols takes the linker up to a third of a small kernel's compilation.
// True if the shared library `image` would be the same without that: each function that it imports
// is either OpenMP's, or one that the loader finds by its name alone, in the right version.
[[nodiscard]] bool NeedsNoDefaultLibraries(std::string_view image);

}  // namespace tunefleet::agent
