#include "platform/isolation/private_root.h"

#include <fcntl.h>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "platform/system/fd.h"

namespace tunefleet {
namespace {

namespace fs = std::filesystem;

// While the new root is put together, it and the old one are folders of a third.
constexpr char kOldRoot[] = "/old";
constexpr char kNewRoot[] = "/new";

// What a path passes on its way: links with their targets, and, with none, folders that ".."
// leaves.
using Waypoints = std::map<fs::path, fs::path>;

void AddWaypoints(const fs::path& path, Waypoints& waypoints) {
  fs::path reached;
  std::error_code error;
  for (const fs::path& part : path) {
    if (part == "..") waypoints.try_emplace(reached);
    const fs::path next = reached / part;
    const fs::path target = fs::read_symlink(next, error);
    if (!error && waypoints.emplace(next, target).second) AddWaypoints(reached / target, waypoints);
    reached = fs::canonical(next, error);
    if (error) return;
  }
}

fs::path Under(const char* root, const fs::path& path) { return root / path.relative_path(); }

void Mount(const fs::path& source, const fs::path& target, const char* type, unsigned long flags,
           const char* options = nullptr) {
  if (mount(source.c_str(), target.c_str(), type, flags, options) != 0) {
    throw SystemError("cannot mount " + target.string());
  }
}

void MountEmpty(const fs::path& target, const char* options) {
  Mount("tmpfs", target, "tmpfs", MS_NOSUID | MS_NODEV, options);
}

// Whatever is made here has a twin on the node, so where a node's folder is mounted it exists.
void MakeFolders(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0555) == 0 || errno != ENOENT) return;
  MakeFolders(folder.parent_path());
  mkdir(folder.c_str(), 0555);
}

// A mount over something hidden comes off when the node replaces that, as it does a token. So it
// serves only for a folder within a writable one, which would not be writable if it were split.
bool MustBeSplit(const FileRules& rules, const fs::path& folder, FileAccess access) {
  return std::ranges::any_of(HiddenIn(rules, folder), [&](const fs::path& hidden) {
    std::error_code missing;
    return access == FileAccess::kRead || !fs::is_directory(Under(kOldRoot, hidden), missing);
  });
}

void MountRule(const FileRules& rules, const fs::path& path, FileAccess access) {
  const fs::path source = Under(kOldRoot, path);
  const fs::path target = Under(kNewRoot, path);
  std::error_code gone;
  if (access == FileAccess::kNone) {
    if (fs::is_directory(target, gone)) MountEmpty(target, "mode=111");
    return;
  }
  const fs::file_status kind = fs::symlink_status(source, gone);
  if (gone) return;
  MakeFolders(fs::is_directory(kind) ? target : target.parent_path());
  if (fs::is_symlink(kind)) {
    fs::copy_symlink(source, target, gone);
  } else if (MustBeSplit(rules, path, access)) {
    for (const auto& entry : fs::directory_iterator(source, gone)) {
      const fs::path inner = path / entry.path().filename();
      if (!rules.contains(inner)) MountRule(rules, inner, access);
    }
  } else {
    if (!fs::is_directory(kind)) mknod(target.c_str(), S_IFREG, 0);
    if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0 &&
        errno != ENOENT) {
      throw SystemError("cannot mount " + path.string());
    }
  }
}

void MountOwnFolders(std::uint64_t bytes) {
  const std::string options = "mode=1777,size=" + std::to_string(bytes);
  for (const char* folder : {"/tmp", "/dev/shm"}) {
    MakeFolders(Under(kNewRoot, folder));
    MountEmpty(Under(kNewRoot, folder), options.c_str());
  }
  const fs::path proc = Under(kNewRoot, "/proc");
  MakeFolders(proc);
  Mount("proc", proc, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC);
  // Root needs no capability to change the system there. As mounts they become read-only.
  for (const char* part : {"acpi", "bus", "driver", "fs", "irq", "scsi", "sys", "sysrq-trigger"}) {
    if (fs::exists(proc / part)) Mount(proc / part, proc / part, nullptr, MS_BIND | MS_REC);
  }
}

std::vector<fs::path> MountPoints() {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "r"), endmntent);
  if (!table) throw SystemError("cannot list the mounts");
  std::vector<fs::path> points;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only one thread can be isolated.
  while (const mntent* entry = getmntent(table.get())) points.emplace_back(entry->mnt_dir);
  return points;
}

// One by one, since only Linux 5.12 can do it for a tree. A device is opened for writing even so.
void MakeMountsReadOnly(const FileRules& rules) {
  for (const fs::path& point : MountPoints()) {
    if (point == "/proc" || point == "/tmp" || point == "/dev/shm") continue;
    struct statvfs facts{};
    if (statvfs(point.c_str(), &facts) != 0) continue;  // The process cannot reach it either.
    if (AccessTo(rules, point) == FileAccess::kWrite && !fs::is_character_file(point)) continue;
    const unsigned long locked = facts.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC);
    // It is invalid where a later mount has covered this one.
    if (mount(nullptr, point.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | locked,
              nullptr) != 0 &&
        errno != EINVAL) {
      throw SystemError("cannot make " + point.string() + " read-only");
    }
  }
}

void ChangeRoot(const fs::path& folder, const char* place_for_old) {
  if (chdir(folder.c_str()) != 0 || syscall(SYS_pivot_root, ".", place_for_old) != 0) {
    throw SystemError("cannot change the root folder");
  }
}

}  // namespace

void EnterPrivateRoot(const Isolation& isolation, const fs::path& spare_folder) {
  const FileRules rules = isolation.Rules();
  Waypoints waypoints = {{"/dev/fd", "/proc/self/fd"},
                         {"/dev/stdin", "/proc/self/fd/0"},
                         {"/dev/stdout", "/proc/self/fd/1"},
                         {"/dev/stderr", "/proc/self/fd/2"}};
  for (const fs::path& path : isolation.readable) AddWaypoints(path, waypoints);
  for (const fs::path& path : isolation.writable) AddWaypoints(path, waypoints);

  if (unshare(CLONE_NEWNS) != 0) throw SystemError("cannot make a mount namespace");
  Mount("", "/", nullptr, MS_REC | MS_PRIVATE);
  MountEmpty(spare_folder, "mode=700");
  MakeFolders(spare_folder / fs::path(kOldRoot).filename());
  ChangeRoot(spare_folder, fs::path(kOldRoot).filename().c_str());
  MakeFolders(kNewRoot);
  MountEmpty(kNewRoot, "mode=555");

  MountOwnFolders(isolation.tmp_bytes);
  for (const auto& [path, access] : rules) MountRule(rules, path, access);
  for (const auto& [path, target] : waypoints) {
    const fs::path place = Under(kNewRoot, path);
    MakeFolders(target.empty() ? place : place.parent_path());
    std::error_code exists;
    if (!target.empty()) fs::create_symlink(target, place, exists);
  }

  ChangeRoot(kNewRoot, ".");
  if (umount2(".", MNT_DETACH) != 0) throw SystemError("cannot let go of the node's files");
  MakeMountsReadOnly(rules);
}

}  // namespace tunefleet
