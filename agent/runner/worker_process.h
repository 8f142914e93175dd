#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "agent/runner/time_limits.h"
#include "agent/runner/worker_exit.h"
#include "agent/runner/worker_options.h"
#include "agent/worker/protocol/progress.h"
#include "agent/worker/protocol/worker.pb.h"
#include "platform/system/process.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

struct Answer {
  worker::Reply reply{};  // Empty if there is an `ending`.
  std::optional<WorkerExit> ending{};
  std::string output{};  // The start of what was printed meanwhile.
};

// One tunefleet-worker, watched while it works. Not thread-safe.
class WorkerProcess {
 public:
  explicit WorkerProcess(const WorkerOptions& options);  // Throws Error.
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  // Ends it and all that it started, and removes its files.
  ~WorkerProcess();

  // Throws kCancelled once `stop` is requested. After that, an ending or a reply that says to
  // retire it, it must not be asked again.
  [[nodiscard]] Answer Ask(const worker::Request& request, const TimeLimits& limits,
                           const std::stop_token& stop);

  // Keeps it off the CPU until it is next asked: idle OpenMP threads spin for a while.
  void Park();

 private:
  class Watch;
  class PrintedText;

  // These never block.
  void Send(std::string_view& unsent);
  void Receive(std::string& received);
  void Drain(PrintedText& printed);

  [[nodiscard]] Answer Exchange(const worker::Request& request, const TimeLimits& limits,
                                const std::stop_token& stop);
  [[nodiscard]] Answer Conclude(WorkerExit ending, PrintedText& printed);

  TempDir folder_;
  Fd progress_file_ = ProgressPage::MakeFile();
  ProgressPage page_{progress_file_.get()};
  Fd channel_;  // Both are closed at the end of their input.
  Fd output_;
  Pipe wake_ = MakePipe();
  std::optional<Process> process_;
  std::shared_ptr<MemoryBudget> memory_budget_;
  std::optional<MemoryBudget::Share> memory_;
  std::uint64_t memory_limit_bytes_;
  bool answered_ = false;
  bool parked_ = false;
};

}  // namespace tunefleet::agent
