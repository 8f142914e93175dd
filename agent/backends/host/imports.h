#pragma once

#include <string_view>

namespace tunefleet::agent {

// Reading the C library's symbols takes the linker up to a third of a small kernel's compilation.
// True if the shared library `image` would be the same without that: each function that it imports
// is either OpenMP's, or one that the loader finds by its name alone, in the right version.
[[nodiscard]] bool NeedsNoDefaultLibraries(std::string_view image);

// True if all that the shared library `image` calls is known to leave nothing behind that another
// kernel could notice. omp_set_num_threads does, as may setenv, rand and any other library.
[[nodiscard]] bool CallsOnlyStatelessFunctions(std::string_view image);

}  // namespace tunefleet::agent
