#include "agent/command/file_tree.h"

#include <sys/stat.h>

#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

std::uint64_t FileBytes(const std::filesystem::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace

void WriteFileTree(const FileTree& files, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const auto& [name, file] : files) {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    WriteFile(path, file.content, file.executable ? 0700 : 0600);
  }
}

std::uint64_t BytesUnder(const std::filesystem::path& path) {
  std::uint64_t bytes = FileBytes(path);
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(path, error), end;
       !error && entry != end; entry.increment(error)) {
    bytes += FileBytes(entry->path());
  }
  return bytes;
}

}  // namespace tunefleet::agent
