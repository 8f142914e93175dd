#include "agent/runner/worker_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <utility>

#include "agent/pocl/cache.h"
#include "agent/worker/protocol/frame.h"
#include "core/base/text.h"
#include "platform/system/host.h"
#include "platform/system/process_tree.h"

namespace tunefleet::agent {
namespace {

// Each look takes a little of the CPU that may be timing a kernel.
constexpr std::chrono::milliseconds kLookEvery{100};

// A device may be slow to let go of a process whose kernel hangs.
constexpr std::chrono::seconds kCleanUpTime{20};

// On the CPU, an argument is held as a buffer, as its original contents and as a sorted copy.
constexpr std::uint64_t kCopiesOfBuffers = 3;

constexpr int kMostResumptions = 2;
constexpr std::size_t kReadBytes = 65536;

bool WouldBlock(ssize_t count) { return count < 0 && (errno == EAGAIN || errno == EINTR); }

}  // namespace

// The start and the end of what a worker prints, however much that is, as clean text.
class WorkerProcess::PrintedText {
 public:
  void Append(std::string_view bytes) {
    // One byte more than is shown, so that CleanText marks the cut.
    start_ += bytes.substr(0, kStartBytes + 1 - start_.size());
    end_ += bytes;
    end_.erase(0, end_.size() - std::min(end_.size(), kEndBytes));
  }

  [[nodiscard]] std::string Start() const { return CleanText(start_, kStartBytes); }

  [[nodiscard]] std::string LastLines() const {
    std::string text = end_.substr(0, end_.find_last_not_of(" \n") + 1);
    if (end_.size() == kEndBytes) text.erase(0, text.find('\n') + 1);
    return CleanText(text, kEndBytes);
  }

 private:
  static constexpr std::size_t kStartBytes = 4096;
  static constexpr std::size_t kEndBytes = 512;

  std::string start_;
  std::string end_;
};

// Holds a worker to its limits during one request.
class WorkerProcess::Watch {
 public:
  Watch(WorkerProcess& worker, const TimeLimits& limits) : worker_(worker), limits_(limits) {}

  [[nodiscard]] Deadline next_look() const { return last_look_ + kLookEvery; }

  // Why the worker has to be killed, if it has.
  [[nodiscard]] std::optional<WorkerExit> Look() {
    const Deadline now = std::chrono::steady_clock::now();
    if (now < next_look()) return std::nullopt;
    // A long gap means that we were suspended, and the worker probably with us.
    waited_ += std::min<std::chrono::nanoseconds>(now - last_look_, 5 * kLookEvery);
    last_look_ = now;

    const Progress& progress = worker_.page_.get();
    const Stage stage = progress.stage;
    if (const std::uint64_t steps = progress.steps; std::exchange(steps_, steps) != steps) {
      waited_ = {};
    }
    const TreeState tree = worker_.memory_->Look();
    const std::uint64_t allowed =
        std::min(worker_.memory_limit_bytes_ + kCopiesOfBuffers * progress.buffer_bytes,
                 worker_.memory_budget_->bytes());
    if (tree.resident_bytes > allowed) {
      return WorkerExit{
          .cause = WorkerExit::Cause::kMemory, .memory_limit_bytes = allowed, .stage = stage};
    }
    const std::chrono::nanoseconds limit = limits_.For(stage, progress.buffer_bytes);
    if (waited_ < limit) return std::nullopt;
    if (tree.stopped && resumptions_++ < kMostResumptions) {
      worker_.process_->KillGroup(SIGCONT);
      waited_ = {};
      return std::nullopt;
    }
    return WorkerExit{.cause = WorkerExit::Cause::kTimeout, .waited = limit, .stage = stage};
  }

 private:
  WorkerProcess& worker_;
  const TimeLimits& limits_;
  Deadline last_look_ = std::chrono::steady_clock::now();
  std::uint64_t steps_ = worker_.page_.get().steps;
  std::chrono::nanoseconds waited_{};  // Since `steps_` last changed.
  int resumptions_ = 0;
};

WorkerProcess::WorkerProcess(const WorkerOptions& options)
    : folder_("worker", options.scratch),
      memory_budget_(options.confinement.memory_budget),
      memory_limit_bytes_(options.confinement.memory_bytes) {
  auto [ours, theirs] = MakeSocketPair();
  Pipe output = MakePipe();
  fcntl(output.read.get(), F_SETFL, O_NONBLOCK);
  const std::filesystem::path program =
      options.program.empty() ? FindSiblingProgram("tunefleet-worker") : options.program;
  ProcessOptions process{.argv = {program, "--serve", folder_.path()},
                         .working_dir = folder_.path(),
                         .descriptors = {{STDOUT_FILENO, output.write.get()},
                                         {STDERR_FILENO, output.write.get()},
                                         {kChannelFd, theirs.get()},
                                         {kProgressFd, progress_file_.get()}},
                         .death_signal = SIGTERM};  // The supervisor cleans up first.
  const Fd rules = options.confinement.ApplyTo(process, folder_.path());
  if (!options.pocl_cache.empty()) process.environment[kPoclCacheVariable] = options.pocl_cache;
  for (const auto& [name, value] : options.environment) {
    if (name != "TMPDIR" && name != kPoclCacheVariable)
      process.argv.push_back(fmt::format("{}={}", name, value));
  }
  memory_.emplace(*memory_budget_, process_.emplace(process).pid());
  channel_ = std::move(ours);
  output_ = std::move(output.read);
}

WorkerProcess::~WorkerProcess() {
  process_->Signal(SIGTERM);
  process_->Signal(SIGCONT);
  (void)process_->WaitFor(kCleanUpTime);
}

Answer WorkerProcess::Ask(const worker::Request& request, const TimeLimits& limits,
                          const std::stop_token& stop) {
  Answer answer = Exchange(request, limits, stop);
  memory_->Rest(stop);
  return answer;
}

Answer WorkerProcess::Exchange(const worker::Request& request, const TimeLimits& limits,
                               const std::stop_token& stop) {
  const std::stop_callback wake(stop, [this] { WriteAll(wake_.write.get(), "x"); });
  if (std::exchange(parked_, false)) process_->KillGroup(SIGCONT);
  const std::string frame = ToFrame(request);
  std::string_view unsent = frame;
  std::string received;
  PrintedText printed;
  Answer answer;
  Watch watch(*this, limits);
  while (!stop.stop_requested()) {
    Send(unsent);
    std::array<pollfd, 4> fds = {{
        {channel_.get(), static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0},
        {output_.get(), POLLIN, 0},
        {process_->exit_fd(), POLLIN, 0},
        {wake_.read.get(), POLLIN, 0},
    }};
    poll(fds.data(), fds.size(), PollTimeoutMs(watch.next_look()));
    if (fds[0].revents != 0) Receive(received);
    const FrameState state = ParseFrame(received, answer.reply);
    if (fds[1].revents != 0 || state == FrameState::kComplete) Drain(printed);
    if (state == FrameState::kComplete && !stop.stop_requested()) {
      answered_ = true;
      answer.output = printed.Start();
      return answer;
    }
    const Stage stage = page_.get().stage;
    if (state == FrameState::kGarbled) {
      return Conclude({.cause = WorkerExit::Cause::kGarbled, .stage = stage}, printed);
    }
    if (fds[2].revents != 0) return Conclude({.status = process_->Wait(), .stage = stage}, printed);
    if (std::optional<WorkerExit> ending = watch.Look())
      return Conclude(std::move(*ending), printed);
  }
  throw Error(Error::Code::kCancelled, "the worker was stopped");
}

void WorkerProcess::Park() {
  if (std::exchange(parked_, true)) return;
  // Not the supervisor, which must be able to clean up if we die.
  for (const pid_t pid : Descendants(process_->pid())) kill(pid, SIGSTOP);
}

void WorkerProcess::Send(std::string_view& unsent) {
  if (unsent.empty()) return;
  const ssize_t count =
      send(channel_.get(), unsent.data(), unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (WouldBlock(count)) return;
  // After a failure, the worker's end or its time limit tells the rest.
  unsent.remove_prefix(count < 0 ? unsent.size() : static_cast<std::size_t>(count));
}

void WorkerProcess::Receive(std::string& received) {
  std::array<char, kReadBytes> chunk;
  const ssize_t count = recv(channel_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) {
    received.append(chunk.data(), static_cast<std::size_t>(count));
  } else if (!WouldBlock(count)) {
    channel_.Reset();
  }
}

// One read empties a pipe, and no more are made, so that a flood cannot hold up the watch.
void WorkerProcess::Drain(PrintedText& printed) {
  std::array<char, kReadBytes> chunk;
  const ssize_t count = read(output_.get(), chunk.data(), chunk.size());
  if (count > 0) {
    printed.Append({chunk.data(), static_cast<std::size_t>(count)});
  } else if (!WouldBlock(count)) {
    output_.Reset();
  }
}

Answer WorkerProcess::Conclude(WorkerExit ending, PrintedText& printed) {
  Drain(printed);
  ending.contender = page_.get().contender;
  ending.ran_users_code = page_.get().ran_users_code;
  ending.answered_before = answered_;
  ending.last_lines = printed.LastLines();
  return {.ending = std::move(ending), .output = printed.Start()};
}

}  // namespace tunefleet::agent
