#include "platform/system/remove_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "platform/system/fd.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

// Each level takes a descriptor, so what lies deeper is moved to the top.
constexpr int kDeepestRemoval = 32;

Fd UnlockFolder(int parent, const std::string& name) {
  Fd folder(openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder) chmod(("/proc/self/fd/" + std::to_string(folder.get())).c_str(), S_IRWXU);
  return folder;
}

std::vector<std::string> NamesIn(const Fd& folder) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> list(
      fdopendir(openat(folder.get(), ".", O_RDONLY | O_CLOEXEC)), closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this list.
  while (const dirent* entry = list ? readdir(list.get()) : nullptr) {
    const std::string name = entry->d_name;
    if (name != "." && name != "..") names.push_back(name);
  }
  return names;
}

void RemoveEntry(const Fd& parent, const std::string& name, int depth, const Fd& top,
                 std::vector<std::string>& left_at_top) {
  if (unlinkat(parent.get(), name.c_str(), 0) == 0) return;
  const Fd folder = UnlockFolder(parent.get(), name);
  if (!folder) return;
  if (depth == kDeepestRemoval) {
    renameat(parent.get(), name.c_str(), top.get(), left_at_top.emplace_back(RandomId()).c_str());
    return;
  }
  for (const std::string& inner : NamesIn(folder)) {
    RemoveEntry(folder, inner, depth + 1, top, left_at_top);
  }
  unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
}

}  // namespace

bool RemoveTree(const std::filesystem::path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT || errno == ENOTDIR) return true;
  const Fd top = UnlockFolder(AT_FDCWD, path);
  for (std::vector<std::string> left = NamesIn(top); !left.empty();) {
    const std::string name = left.back();
    left.pop_back();
    RemoveEntry(top, name, 0, top, left);
  }
  return rmdir(path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace tunefleet
