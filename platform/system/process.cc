#include "platform/system/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <thread>

#include "platform/system/launch.h"
#include "platform/system/signals.h"

namespace tunefleet {

std::string ExitStatus::Describe() const {
  if (signal == 0) return "exit status " + std::to_string(code);
  return DescribeSignal(signal);
}

// The kernel takes the thread that forks for the parent, so each child is forked by a thread of its
// own, which lives for as long as the child does and notes how it ends.
class Process::Child {
 public:
  explicit Child(const ProcessOptions& options) {
    Launch launch(options);
    if (options.die_with_parent) lifeline_ = MakePipe();
    std::packaged_task<pid_t()> start(
        [&] { return pid_ = launch.StartChild(options.die_with_parent ? &lifeline_ : nullptr); });
    std::future<pid_t> started = start.get_future();
    {
      const BlockedSignals blocked;  // The new thread must not take the program's signals.
      parent_thread_ = std::jthread([this, start = std::move(start)]() mutable {
        start();
        if (pid_ > 0) AwaitEnd();
      });
    }
    started.get();
  }

  ~Child() {
    KillGroup(SIGKILL);
    parent_thread_.join();
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int exit_fd() const { return ended_.read.get(); }
  [[nodiscard]] ExitStatus status() const { return status_; }

  void KillGroup(int signal) const {
    kill(-pid_, signal);
    if (getpgid(pid_) != pid_) kill(pid_, signal);  // It has moved to another group.
  }

 private:
  // Leaves a zombie, so that the ids of the process and its group stay ours to signal.
  void AwaitEnd() {
    siginfo_t info{};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT)) != 0) {
      status_ = ExitStatus{.code = -1};  // Other code in this process has taken the status.
    } else if (info.si_code == CLD_EXITED) {
      status_ = ExitStatus{.code = info.si_status};
    } else {
      status_ = ExitStatus{.signal = info.si_status};
    }
    WriteAll(ended_.write.get(), "x");
  }

  pid_t pid_ = 0;
  std::atomic<ExitStatus> status_;
  Pipe ended_ = MakePipe();
  Pipe lifeline_;
  std::jthread parent_thread_;
};

Process::Process(const ProcessOptions& options) : child_(std::make_unique<Child>(options)) {}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

pid_t Process::pid() const { return child_->pid(); }
int Process::exit_fd() const { return child_->exit_fd(); }
void Process::Signal(int signal) const { kill(pid(), signal); }
void Process::KillGroup(int signal) const { child_->KillGroup(signal); }

ExitStatus Process::Wait() const { return *WaitUntil(kNoDeadline); }

std::optional<ExitStatus> Process::WaitUntil(Deadline deadline) const {
  if (!WaitReadable(exit_fd(), deadline)) return std::nullopt;
  return child_->status();
}

std::optional<ExitStatus> Process::WaitFor(std::chrono::nanoseconds timeout) const {
  return WaitUntil(DeadlineIn(timeout));
}

pid_t StartDaemon(const ProcessOptions& options) { return Launch(options).StartDetached(); }

}  // namespace tunefleet
