#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <vector>

#include "platform/system/process.h"

namespace tunefleet {

enum class FileAccess : std::uint8_t { kNone, kRead, kWrite };

// Real paths, each with the access to all that is beneath it, down to the next. Parents come first.
using FileRules = std::map<std::filesystem::path, FileAccess>;

// What `rules` give to a real path.
[[nodiscard]] FileAccess AccessTo(const FileRules& rules, std::filesystem::path path);

// What `rules` hide beneath a real path.
[[nodiscard]] std::vector<std::filesystem::path> HiddenIn(const FileRules& rules,
                                                          const std::filesystem::path& folder);

// How a process is cut off from the files and the other processes of its user, and what is left to
// it. platform/isolation puts it into force.
struct Isolation {
  [[nodiscard]] bool is_on() const { return landlock || namespaces; }

  // The paths below as they are now, without those that are missing or that change nothing.
  [[nodiscard]] FileRules Rules() const;

  // Hands it to a child as a descriptor, which must be kept until the child has started. No job can
  // touch it on its way, and a child that does not get it whole throws Error.
  [[nodiscard]] Fd HandTo(ProcessOptions& child) const;
  [[nodiscard]] static Isolation TakeFromParent();

  bool landlock = false;
  bool namespaces = false;
  std::uint64_t tmp_bytes = 0;  // What /tmp and /dev/shm may each hold in the namespaces.

  // Absolute paths of files or folders. The longest that leads to a file decides, and for one path
  // `hidden` wins. But all that is in a writable folder and not hidden is writable.
  std::vector<std::filesystem::path> readable{};
  std::vector<std::filesystem::path> writable{};
  std::vector<std::filesystem::path> hidden{};
};

}  // namespace tunefleet
