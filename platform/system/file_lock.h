#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include "platform/system/fd.h"

namespace tunefleet {

// A held flock(2) lock. It excludes other threads as well as other processes, and ends with this
// object or this process. The file is made if it is missing, readable by all so that users can
// share a lock in a shared folder, and is never removed.
class FileLock {
 public:
  enum class Mode { kShared, kExclusive };

  // Waits for as long as it takes.
  [[nodiscard]] static FileLock Acquire(const std::filesystem::path& path,
                                        Mode mode = Mode::kExclusive);

  // Empty if another holder is in the way.
  [[nodiscard]] static std::optional<FileLock> TryAcquire(const std::filesystem::path& path,
                                                          Mode mode = Mode::kExclusive);

  FileLock(FileLock&&) noexcept = default;
  FileLock& operator=(FileLock&& other) noexcept;
  ~FileLock();

 private:
  explicit FileLock(Fd file) : file_(std::move(file)) {}

  Fd file_;
};

}  // namespace tunefleet
