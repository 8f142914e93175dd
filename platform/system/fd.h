#pragma once

#include <cerrno>
#include <chrono>
#include <string_view>
#include <utility>

#include "core/base/error.h"

namespace tunefleet {

// "<what>: <the system's words for error_number>", as kInternal.
[[nodiscard]] Error SystemError(std::string_view what, int error_number = errno);

// Owns a file descriptor, or none, and closes it.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    Reset(other.Release());
    return *this;
  }
  ~Fd() { Reset(); }

  [[nodiscard]] int get() const { return fd_; }  // -1 if there is none.
  explicit operator bool() const { return fd_ >= 0; }

  void Reset(int fd = -1);
  [[nodiscard]] int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// Every descriptor that this folder opens is closed on exec.
struct Pipe {
  Fd read;
  Fd write;
};
[[nodiscard]] Pipe MakePipe();

// Two connected unix stream sockets.
[[nodiscard]] std::pair<Fd, Fd> MakeSocketPair();

// Writes all of `bytes` to a blocking descriptor, or throws.
void WriteAll(int fd, std::string_view bytes);

using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline kNoDeadline = Deadline::max();

// Now plus `timeout`, or kNoDeadline if that is beyond the clock's range.
[[nodiscard]] Deadline DeadlineIn(std::chrono::nanoseconds timeout);

// The time left as poll() takes it: rounded up, 0 once passed, -1 for kNoDeadline.
[[nodiscard]] int PollTimeoutMs(Deadline deadline);

// True once a read would not block (also at end of file), false if the deadline comes first.
[[nodiscard]] bool WaitReadable(int fd, Deadline deadline);

}  // namespace tunefleet
