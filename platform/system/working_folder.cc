#include "platform/system/working_folder.h"

#include <fmt/core.h>

#include "core/base/error.h"

namespace tunefleet {

WorkingFolder::WorkingFolder(const std::filesystem::path& folder) {
  if (folder.empty()) return;
  std::error_code failed;
  before_ = std::filesystem::current_path(failed);
  std::filesystem::current_path(folder, failed);
  if (failed) {
    throw Error(Error::Code::kInternal,
                fmt::format("cannot enter {}: {}", folder.string(), failed.message()));
  }
}

WorkingFolder::~WorkingFolder() {
  std::error_code failed;
  if (!before_.empty()) std::filesystem::current_path(before_, failed);
}

}  // namespace tunefleet
