#pragma once

#include <string_view>

namespace tunefleet {

// Starts the message of a launch_error whose kernel compiled, but does not take the job's arguments
// or return what its timer needs. As with a typo, other configs will hardly do better.
inline constexpr std::string_view kMisfitPrefix = "the job does not fit the kernel: ";

}  // namespace tunefleet
