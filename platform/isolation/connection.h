#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>

#include "platform/system/fd.h"
#include "platform/system/isolation.h"

namespace tunefleet {

// A copy of another process's descriptor. None if it cannot be had.
[[nodiscard]] Fd BorrowDescriptor(pid_t process, int fd);

// A connection that a descendant of this process asks for. A unix socket must be a descendant's, or
// lie where `sockets` give any access. Other families are not judged. Errors are as errno's, or 0.
class Connection {
 public:
  // The address has `size` bytes at `pointer` in the memory of the thread `caller`.
  Connection(pid_t caller, std::uint64_t pointer, socklen_t size, const FileRules& sockets);

  [[nodiscard]] int refusal() const { return refusal_; }

  // Connects `socket` to what was judged, whatever the caller has changed since.
  [[nodiscard]] int Make(const Fd& socket) const;

 private:
  [[nodiscard]] int JudgeUnixAddress(pid_t caller, const FileRules& sockets);

  sockaddr_storage address_{};
  socklen_t size_;
  Fd file_;  // Of a socket in a folder.
  int refusal_ = 0;
};

}  // namespace tunefleet
