#pragma once

#include <chrono>
#include <filesystem>
#include <vector>

namespace tunefleet::agent {

inline constexpr char kPoclCacheVariable[] = "POCL_CACHE_DIR";

// PoCL fails if a folder that it is working in disappears, so spare one that was used this lately.
inline constexpr std::chrono::minutes kPoclEntryInUse(10);

// The folder of each program. On the way it removes the temporary files that PoCL left long ago.
[[nodiscard]] std::vector<std::filesystem::path> PoclCacheEntries(
    const std::filesystem::path& cache);

// PoCL trusts its cache, and aborts on a file that was cut short, as by a loss of power. This
// removes such files. True if it, or another process, has removed one since `since`.
[[nodiscard]] bool RepairPoclCache(const std::filesystem::path& cache,
                                   std::filesystem::file_time_type since);

}  // namespace tunefleet::agent
