#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "platform/system/fd.h"

namespace tunefleet {

// "signal 11 (SIGSEGV)".
[[nodiscard]] std::string DescribeSignal(int signal);

// Turns SIGTERM and SIGINT from the end of the program into something to wait for, for as long as
// it lives. There may be one at a time. Its methods are thread-safe.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  // The first signal that came; once one has, every call returns at once.
  int Wait() const;
  [[nodiscard]] std::optional<int> WaitUntil(Deadline deadline) const;

  // Acts as a SIGTERM does: for a program that decides to stop by itself.
  void Request() const;

  // Readable once a signal has come: for poll(), never to be read.
  [[nodiscard]] int fd() const { return wake_.read.get(); }

 private:
  Pipe wake_ = MakePipe();
  struct sigaction previous_term_{};
  struct sigaction previous_int_{};
};

// Blocks every signal in this thread, and so in the threads that it starts, while it lives.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t previous_{};
};

}  // namespace tunefleet
