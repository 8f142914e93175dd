#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>

#include "platform/system/process.h"

namespace tunefleet {

struct CaptureOptions {
  std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max();
  std::size_t output_limit_bytes = 64 * 1024;  // Of each stream. The rest is read and dropped.
  bool keep_end = false;                       // Keep a long stream's end rather than its start.
  bool separate_errors = false;                // Otherwise stderr goes to `output` too.
  bool ask_to_end = false;  // Send SIGTERM, and give it time to clean up, before it is killed.
  std::stop_token stop{};   // Kills the program when it is requested.

  // Called with the process id ten times a second. The program is killed if it returns false.
  std::function<bool(pid_t)> watch{};
};

struct Captured {
  ExitStatus status;
  bool timed_out = false;
  bool truncated = false;
  std::string output;  // Bytes, which may not be clean text.
  std::string errors;

  [[nodiscard]] bool ok() const { return status.ok() && !timed_out; }
};

// Runs a program to its end or the time-out, then kills whatever is left of its process group. A
// forked child that keeps the output open does not hold it up. Throws as Process does.
[[nodiscard]] Captured RunAndCapture(ProcessOptions process, const CaptureOptions& options = {});

}  // namespace tunefleet
