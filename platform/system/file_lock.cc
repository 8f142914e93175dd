#include "platform/system/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tunefleet {
namespace {

Fd OpenLockFile(const std::filesystem::path& path) {
  constexpr int kFlags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  Fd file(open(path.c_str(), kFlags | O_RDWR | O_CREAT | O_EXCL, 0644));
  if (file) {
    fchmod(file.get(), 0644);  // Whatever the umask.
  } else if (errno == EEXIST) {
    // NFS grants an exclusive lock only to a writer; another user's file we can only read.
    file.Reset(open(path.c_str(), kFlags | O_RDWR));
    if (!file) file.Reset(open(path.c_str(), kFlags | O_RDONLY));
  }
  if (!file) throw SystemError("cannot open the lock file " + path.string());
  return file;
}

// Holds no descriptor if the lock is taken and `flags` says not to wait.
Fd OpenAndLock(const std::filesystem::path& path, FileLock::Mode mode, int flags) {
  Fd file = OpenLockFile(path);
  flags |= mode == FileLock::Mode::kShared ? LOCK_SH : LOCK_EX;
  if (TEMP_FAILURE_RETRY(flock(file.get(), flags)) == 0) return file;
  if (errno == EWOULDBLOCK) return {};
  throw SystemError("cannot lock " + path.string());
}

}  // namespace

FileLock FileLock::Acquire(const std::filesystem::path& path, Mode mode) {
  return FileLock(OpenAndLock(path, mode, 0));
}

std::optional<FileLock> FileLock::TryAcquire(const std::filesystem::path& path, Mode mode) {
  Fd file = OpenAndLock(path, mode, LOCK_NB);
  if (!file) return std::nullopt;
  return FileLock(std::move(file));
}

FileLock& FileLock::operator=(FileLock&& other) noexcept {
  const FileLock released(std::exchange(file_, std::move(other.file_)));
  return *this;
}

// Closing is not enough: a child that is being forked holds a copy of the descriptor.
FileLock::~FileLock() {
  if (file_) flock(file_.get(), LOCK_UN);
}

}  // namespace tunefleet
