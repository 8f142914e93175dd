#pragma once

#include <filesystem>
#include <optional>

#include "platform/system/file_lock.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// The private folder that holds all of one agent's temporary files. It is removed at the end, also
// after kill -9; after a power cut, the next agent to start in the same `parent` removes it.
class WorkFolder {
 public:
  explicit WorkFolder(const std::filesystem::path& parent);

  [[nodiscard]] const std::filesystem::path& path() const { return folder_->path(); }

 private:
  std::optional<FileLock> in_use_;
  std::optional<TempDir> folder_;
};

}  // namespace tunefleet::agent
