#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cfenv>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "agent/worker/protocol/progress.h"

namespace tunefleet::agent {

// The calling thread's rounding, traps and flushing to zero, unless they are the default ones.
[[nodiscard]] std::optional<femode_t> ChangedFloatMode();

// The gate through which users' code is called, and the repair of what it does to the process.
// There is one in a process.
class UsersCode {
 public:
  explicit UsersCode(Progress& progress);

  // Runs `code` as `stage`, which the runner limits in time. Throws Failure if it throws what is
  // not ours, or leaves a process behind. A forked child that returns from it ends here.
  void Call(Stage stage, const std::function<void()>& code);

  // Rises when the process continues after a SIGSTOP, which spoils a time taken across it.
  [[nodiscard]] static std::uint64_t Resumptions();

  // True if another config might notice what users' code has done to the process. The code keeps
  // its floating-point mode from call to call, and ours has the default one.
  [[nodiscard]] bool changed_process() const { return changed_process_; }
  void NoteChangedProcess() { changed_process_ = true; }

  // Puts back the working directory, and flushes what was printed.
  // False if the standard streams were closed or replaced.
  [[nodiscard]] bool Tidy() const;

  [[nodiscard]] bool ChannelIntact() const;

  [[nodiscard]] Progress& progress() const { return progress_; }

 private:
  using FileId = std::pair<dev_t, ino_t>;
  [[nodiscard]] static FileId IdOf(int fd);

  Progress& progress_;
  pid_t pid_;
  std::filesystem::path folder_;
  std::vector<FileId> descriptors_;  // From 0 to the channel.
  std::optional<femode_t> float_mode_;
  bool changed_process_ = false;
};

}  // namespace tunefleet::agent
