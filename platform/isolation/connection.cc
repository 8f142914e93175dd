#include "platform/isolation/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "platform/system/process_tree.h"

namespace tunefleet {
namespace {

// We may build with older headers. The calls have these numbers on x86-64 and on Arm.
constexpr long kOpenProcessCall = 434;
constexpr long kGetDescriptorCall = 438;

constexpr socklen_t kUnixNameOffset = offsetof(sockaddr_un, sun_path);

// As "socket:[INODE]", of those that listen or take datagrams at the abstract `name`. Each type has
// its own.
std::set<std::string> ListenersAt(std::string name) {
  std::ranges::replace(name, '\0', '@');
  std::set<std::string> listeners;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    std::string other;
    std::string flags;
    std::string type;
    std::string inode;
    std::istringstream(line) >> other >> other >> other >> flags >> type >> other >> inode;
    if ((flags == "00010000" || type == "0002") && line.ends_with(' ' + name))
      listeners.insert("socket:[" + inode + "]");
  }
  return listeners;
}

int JudgeAbstractName(const std::string& name) {
  if (name.find('\n') != std::string::npos) return EACCES;  // The table would not show it.
  std::set<std::string> listeners = ListenersAt(name);
  if (listeners.empty()) return ECONNREFUSED;
  for (const pid_t pid : Descendants(getpid())) {
    std::error_code gone;
    for (std::filesystem::directory_iterator fd(fmt::format("/proc/{}/fd", pid), gone), end;
         fd != end; fd.increment(gone)) {
      listeners.erase(std::filesystem::read_symlink(fd->path(), gone));
    }
  }
  return listeners.empty() ? 0 : EACCES;
}

}  // namespace

Fd BorrowDescriptor(pid_t process, int fd) {
  const Fd handle(static_cast<int>(syscall(kOpenProcessCall, process, 0)));
  return Fd(static_cast<int>(syscall(kGetDescriptorCall, handle.get(), fd, 0)));
}

Connection::Connection(pid_t caller, std::uint64_t pointer, socklen_t size,
                       const FileRules& sockets)
    : size_(size) {
  const Fd memory(open(fmt::format("/proc/{}/mem", caller).c_str(), O_RDONLY | O_CLOEXEC));
  if (size > sizeof address_) {
    refusal_ = EINVAL;
  } else if (pread(memory.get(), &address_, size, static_cast<off_t>(pointer)) != ssize_t{size}) {
    refusal_ = memory ? EFAULT : EACCES;
  } else if (address_.ss_family == AF_UNIX) {
    refusal_ = JudgeUnixAddress(caller, sockets);
  }
}

int Connection::JudgeUnixAddress(pid_t caller, const FileRules& sockets) {
  if (size_ <= kUnixNameOffset || size_ > sizeof(sockaddr_un)) return EINVAL;
  char* const place = reinterpret_cast<char*>(&address_) + kUnixNameOffset;
  const std::string name(place, size_ - kUnixNameOffset);
  if (name.front() == '\0') return JudgeAbstractName(name);

  const std::filesystem::path path =
      std::filesystem::path(fmt::format("/proc/{}/cwd", caller)) / name;
  file_.Reset(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!file_) return errno;
  const std::string held = fmt::format("/proc/self/fd/{}", file_.get());
  std::error_code unknown;
  if (AccessTo(sockets, std::filesystem::read_symlink(held, unknown)) == FileAccess::kNone) {
    return EACCES;
  }
  size_ = kUnixNameOffset + static_cast<socklen_t>(held.copy(place, held.size()));
  return 0;
}

int Connection::Make(const Fd& socket) const {
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address_), size_) == 0 ? 0
                                                                                         : errno;
}

}  // namespace tunefleet
