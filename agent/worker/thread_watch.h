#pragma once

#include <sys/types.h>

#include <set>

namespace tunefleet::agent {

// Finds threads that host code has left running. Use it from the thread that calls that code.
class ThreadWatch {
 public:
  ThreadWatch();  // The threads that exist now are no strays.

  // True if there is a thread that is neither one of those nor in OpenMP's pool, or one in that
  // pool with a floating-point mode of its own.
  [[nodiscard]] bool FindsStrays();

 private:
  [[nodiscard]] std::set<pid_t> Unknown() const;

  std::set<pid_t> known_;
  bool found_ = false;
};

}  // namespace tunefleet::agent
