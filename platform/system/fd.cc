#include "platform/system/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <string>
#include <system_error>

namespace tunefleet {

Error SystemError(std::string_view what, int error_number) {
  return {Error::Code::kInternal,
          std::string(what) + ": " + std::generic_category().message(error_number)};
}

void Fd::Reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

Pipe MakePipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw SystemError("cannot make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> MakeSocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw SystemError("cannot make a socket pair");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

void WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) throw SystemError("cannot write");
    bytes.remove_prefix(written);
  }
}

Deadline DeadlineIn(std::chrono::nanoseconds timeout) {
  const Deadline now = std::chrono::steady_clock::now();
  return timeout >= kNoDeadline - now ? kNoDeadline : now + timeout;
}

int PollTimeoutMs(Deadline deadline) {
  if (deadline == kNoDeadline) return -1;
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

bool WaitReadable(int fd, Deadline deadline) {
  pollfd request{.fd = fd, .events = POLLIN, .revents = 0};
  const int ready = TEMP_FAILURE_RETRY(poll(&request, 1, PollTimeoutMs(deadline)));
  if (ready < 0) throw SystemError("cannot wait for a descriptor");
  return ready > 0;
}

}  // namespace tunefleet
