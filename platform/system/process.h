#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/system/fd.h"
#include "platform/system/user.h"

namespace tunefleet {

// How a process ended.
struct ExitStatus {
  int code = 0;    // What it gave to exit(); 0 if a signal ended it.
  int signal = 0;  // The signal that ended it; 0 if it exited.

  [[nodiscard]] bool ok() const { return code == 0 && signal == 0; }

  // "exit status 3" or "signal 11 (SIGSEGV)".
  [[nodiscard]] std::string Describe() const;
};

struct ProcessOptions {
  // The program and its arguments; no shell sees them. A program without "/" is looked for on our
  // PATH, and a relative one with "/" is relative to `working_dir`.
  std::vector<std::string> argv{};

  // Set on top of our own environment, or of an empty one.
  std::map<std::string, std::string> environment{};
  bool inherit_environment = true;

  std::filesystem::path working_dir{};  // Empty: ours. Entered before `user` takes effect.
  std::optional<UserId> user{};         // Needs root. It has no groups but those given.

  // Set-user-ID bits and file capabilities do nothing for it, or for what it starts.
  bool no_new_privileges = false;

  // RLIMIT_* -> its value, soft and hard, cut to our own hard limit.
  std::map<int, std::uint64_t> limits{};

  // The child's descriptor -> ours, which stays ours to close. The child gets no others, except
  // that 0, 1 and 2 are /dev/null unless they are given here.
  std::map<int, int> descriptors{};

  // Whether the child's whole process group gets `death_signal` when this process ends, even by
  // kill -9. It does not matter which thread started the child.
  bool die_with_parent = true;
  int death_signal = SIGKILL;
};

// A child process that leads its own process group, with every signal unblocked and at its
// default. All const methods are thread-safe, and any thread may start one.
class Process {
 public:
  // Throws kFailedPrecondition, naming the program and the cause, if it cannot be started.
  explicit Process(const ProcessOptions& options);
  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;

  // Kills whatever is left of the group, and waits for the child.
  ~Process();

  // Not reused while this object lives, even after the child has ended.
  [[nodiscard]] pid_t pid() const;

  // Readable once the child has ended: for poll(), never to be read.
  [[nodiscard]] int exit_fd() const;

  void Signal(int signal) const;               // To the child alone.
  void KillGroup(int signal = SIGKILL) const;  // To the child and all that it forked.

  // These may be called again and again. Empty if the child is still running at the deadline.
  ExitStatus Wait() const;
  [[nodiscard]] std::optional<ExitStatus> WaitUntil(Deadline deadline) const;
  [[nodiscard]] std::optional<ExitStatus> WaitFor(std::chrono::nanoseconds timeout) const;

 private:
  class Child;
  std::unique_ptr<Child> child_;
};

// Starts a program that outlives us: in its own session, and not our child. Returns its process
// id once it runs. Ignores `die_with_parent`; throws as Process does.
pid_t StartDaemon(const ProcessOptions& options);

}  // namespace tunefleet
