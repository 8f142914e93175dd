#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "core/lookup/best_index.h"

namespace tunefleet::library {

// The bests in a file from `tunectl export`; or, if `path` is a server's --bests-dir, those of
// `kernel`. A file is read again only when it has changed. Throws Error. Thread-safe.
[[nodiscard]] std::shared_ptr<const BestIndex> LoadBests(const std::filesystem::path& path,
                                                         const std::string& kernel);

}  // namespace tunefleet::library
