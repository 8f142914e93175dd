#pragma once

#include <atomic>
#include <cstdint>

#include "platform/system/fd.h"

namespace tunefleet::agent {

enum class Stage : std::uint8_t {
  kOwnWork,  // Filling, copying and comparing.
  kCompiling,
  kLoading,  // Static constructors run here.
  kRunning,
  kUnloading,
  kChannelLost,  // The worker found its socket closed or replaced, and has exited.
};

// What a worker is doing, in memory that it shares with the runner. So the runner can time each
// launch and name the culprit of a crash, and the worker makes no system call to tell it.
struct Progress {
  void Enter(Stage next) {
    stage = next;
    ++steps;
    if (next == Stage::kLoading) ran_users_code = true;
  }

  std::atomic<std::uint64_t> steps;
  std::atomic<std::uint64_t> buffer_bytes;  // Of the arguments that it holds.
  std::atomic<std::int32_t> contender;      // Whose turn it is or last was, in a final.
  std::atomic<Stage> stage;
  std::atomic<bool> ran_users_code;
};

// Maps a Progress.
class ProgressPage {
 public:
  // A file for one, all zero.
  [[nodiscard]] static Fd MakeFile();

  explicit ProgressPage(int fd);  // The descriptor may be closed afterwards.
  ProgressPage(const ProgressPage&) = delete;
  ProgressPage& operator=(const ProgressPage&) = delete;
  ~ProgressPage();

  [[nodiscard]] Progress& get() const { return *progress_; }

 private:
  Progress* progress_;
};

}  // namespace tunefleet::agent
