#include "agent/sandbox/worker_user.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

Error Unfit(const std::string& message) {
  return {Error::Code::kFailedPrecondition, "--worker-user: " + message};
}

// Others may pass through the folders that this makes, and not list them.
void MakePassage(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (std::filesystem::is_directory(folder, ignored)) return;
  MakePassage(folder.parent_path());
  if (mkdir(folder.c_str(), 0711) == 0) {
    chmod(folder.c_str(), 0711);  // Whatever the umask.
  } else if (errno != EEXIST) {
    throw SystemError("cannot make the folder " + folder.string());
  }
}

}  // namespace

WorkerUser::WorkerUser(std::string name) : name_(std::move(name)) {
  try {
    id_ = FindUser(name_);
  } catch (const Error& error) {
    throw Unfit(error.what());
  }
  if (id_.uid == 0) throw Unfit("name a user other than root");
  if (geteuid() != 0) throw Unfit("only root can start processes as another user");
}

std::filesystem::path WorkerUser::FolderIn(const std::filesystem::path& parent) const {
  RefusePlantedLinks(parent);
  MakePassage(parent);
  RequireReach(parent);
  std::filesystem::path folder = parent / fmt::format("user-{}", id_.uid);
  MakePrivateFolder(folder);
  // `parent` may be open to all, so this follows no link and takes no other user's folder.
  const Fd opened = OpenFile(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat facts{};
  if (fstat(opened.get(), &facts) != 0 || (facts.st_uid != 0 && facts.st_uid != id_.uid)) {
    throw Unfit(folder.string() + " belongs to another user");
  }
  if (facts.st_uid == 0 && fchown(opened.get(), id_.uid, id_.gid) != 0) {
    throw SystemError("cannot give " + folder.string() + " to " + name_);
  }
  return folder;
}

std::filesystem::path WorkerUser::RootsFolder(const std::filesystem::path& folder) const {
  RefusePlantedLinks(folder);
  MakePassage(folder);
  std::filesystem::path real = std::filesystem::canonical(folder);
  std::filesystem::path reached;
  for (const std::filesystem::path& part : real) {
    reached /= part;
    struct stat facts{};
    if (stat(reached.c_str(), &facts) != 0) throw SystemError("cannot look at " + reached.string());
    const bool in_group = std::ranges::count(id_.groups, facts.st_gid) > 0;
    const bool writable = (facts.st_mode & (S_IWOTH | (in_group ? S_IWGRP : 0))) != 0;
    const bool sticky_parent = (facts.st_mode & S_ISVTX) != 0 && reached != real;
    if (facts.st_uid != id_.uid && (!writable || sticky_parent)) continue;
    throw Unfit(fmt::format("{} can write in {}, so root cannot trust its records in {}", name_,
                            reached.string(), folder.string()));
  }
  return real;
}

// Where all may write, an earlier agent's job may have left one.
void WorkerUser::RefusePlantedLinks(const std::filesystem::path& folder) const {
  std::filesystem::path reached;
  for (const std::filesystem::path& part : folder) {
    reached /= part;
    struct stat facts{};
    if (lstat(reached.c_str(), &facts) == 0 && S_ISLNK(facts.st_mode) && facts.st_uid == id_.uid) {
      throw Unfit(fmt::format("{} is a link that {} made", reached.string(), name_));
    }
  }
}

// These two try it, since access(2) would answer for root.
void WorkerUser::RequireReach(const std::filesystem::path& folder) const {
  const FileRights as_user(id_);
  std::filesystem::path reached;
  for (const std::filesystem::path& part : folder) {
    reached /= part;
    struct stat facts{};
    if (stat((reached / ".").c_str(), &facts) == 0 || errno != EACCES) continue;
    throw Unfit(
        fmt::format("{} cannot reach {}, since {} is closed to that user; open the way (chmod o+x) "
                    "or use another folder",
                    name_, folder.string(), reached.string()));
  }
}

void WorkerUser::RequireHidden(const std::filesystem::path& file, std::string_view flag) const {
  const FileRights as_user(id_);
  if (!Fd(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC))) return;
  throw Unfit(fmt::format("{} can read {} ({}); give it to root, with mode 600", name_,
                          file.string(), flag));
}

}  // namespace tunefleet::agent
