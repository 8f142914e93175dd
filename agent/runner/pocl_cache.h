#pragma once

#include <filesystem>

namespace tunefleet::agent {

// PoCL trusts its cache, and aborts on a file that was cut short, as by a loss of power. This
// removes such files. True if it, or another process, has removed one since `since`.
[[nodiscard]] bool RepairPoclCache(const std::filesystem::path& cache,
                                   std::filesystem::file_time_type since);

}  // namespace tunefleet::agent
