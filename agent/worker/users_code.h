#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <utility>
#include <vector>

#include "agent/worker/protocol/progress.h"

namespace tunefleet::agent {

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

  // Puts back the working directory and the floating-point mode, and flushes what was printed.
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
};

}  // namespace tunefleet::agent
