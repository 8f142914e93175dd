#include "platform/system/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace tunefleet {
namespace {

constexpr std::chrono::seconds kTimeToEnd(20);
constexpr std::chrono::milliseconds kWatchEvery(100);

// One of the child's output streams.
class CapturedStream {
 public:
  explicit CapturedStream(const CaptureOptions& options) : options_(options) {}

  [[nodiscard]] Pipe& pipe() { return pipe_; }
  [[nodiscard]] bool truncated() const { return seen_bytes_ > options_.output_limit_bytes; }
  [[nodiscard]] std::string Take() { return std::move(kept_); }

  // Reads what the pipe holds now, and no more: a stray writer could go on for ever.
  void Drain() {
    int waiting_bytes = 0;
    if (ioctl(pipe_.read.get(), FIONREAD, &waiting_bytes) != 0 || waiting_bytes == 0) return;
    std::string chunk(waiting_bytes, '\0');
    const ssize_t count = TEMP_FAILURE_RETRY(read(pipe_.read.get(), chunk.data(), chunk.size()));
    if (count < 0) throw SystemError("cannot read a child's output");
    seen_bytes_ += count;
    kept_.append(chunk, 0, count);
    if (kept_.size() <= options_.output_limit_bytes) return;
    kept_.erase(options_.keep_end ? 0 : options_.output_limit_bytes,
                kept_.size() - options_.output_limit_bytes);
  }

 private:
  const CaptureOptions& options_;
  Pipe pipe_ = MakePipe();  // We keep the write end too, so that poll never reports a hang-up.
  std::string kept_;
  std::size_t seen_bytes_ = 0;
};

// Returns false if the deadline comes before the child's end.
bool DrainUntilEnd(const Process& child, CapturedStream& output, CapturedStream& errors,
                   Deadline deadline) {
  std::array<pollfd, 3> watched{{{child.exit_fd(), POLLIN, 0},
                                 {output.pipe().read.get(), POLLIN, 0},
                                 {errors.pipe().read.get(), POLLIN, 0}}};
  while (true) {
    if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), PollTimeoutMs(deadline))) < 0) {
      throw SystemError("cannot wait for a child process");
    }
    if (watched[0].revents != 0) return true;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    output.Drain();
    errors.Drain();
  }
}

}  // namespace

Captured RunAndCapture(ProcessOptions process, const CaptureOptions& options) {
  CapturedStream output(options);
  CapturedStream errors(options);
  process.descriptors[STDOUT_FILENO] = output.pipe().write.get();
  process.descriptors[STDERR_FILENO] =
      (options.separate_errors ? errors : output).pipe().write.get();

  const Process child(process);
  const auto interrupt = [&] {
    child.KillGroup(options.ask_to_end ? SIGTERM : SIGKILL);
    child.Signal(SIGCONT);
  };
  const std::stop_callback on_stop(options.stop, interrupt);
  Captured captured;
  const Deadline deadline = DeadlineIn(options.timeout);
  while (!DrainUntilEnd(child, output, errors,
                        options.watch ? std::min(deadline, DeadlineIn(kWatchEvery)) : deadline)) {
    captured.timed_out = std::chrono::steady_clock::now() >= deadline;
    if (!captured.timed_out && options.watch(child.pid())) continue;
    interrupt();
    (void)child.WaitFor(kTimeToEnd);
    break;
  }
  child.KillGroup();
  captured.status = child.Wait();
  output.Drain();
  errors.Drain();
  captured.truncated = output.truncated() || errors.truncated();
  captured.output = output.Take();
  captured.errors = errors.Take();
  return captured;
}

}  // namespace tunefleet
