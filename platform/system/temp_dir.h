#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "platform/system/process.h"

namespace tunefleet {

// A new folder that only its owner can enter, removed with all that is in it at the end.
class TempDir {
 public:
  // Named "<prefix>-XXXXXX", in `parent`, which must exist; by default in TMPDIR or /tmp.
  explicit TempDir(std::string_view prefix = "tunefleet", const std::filesystem::path& parent = {});
  TempDir(TempDir&& other) noexcept;
  TempDir& operator=(TempDir&& other) noexcept;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }  // Absolute.

  // Has the folder removed also if this process is killed. That costs a small process that waits
  // beside us, so call it on one folder and keep the others inside it.
  void RemoveEvenIfKilled();

 private:
  std::filesystem::path path_;
  Fd sweeper_input_;
  std::optional<Process> sweeper_;
};

}  // namespace tunefleet
