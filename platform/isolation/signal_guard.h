#pragma once

#include "platform/system/fd.h"

namespace tunefleet {

// Keeps the next child, and all that it starts, from ending other processes of their user where no
// PID namespace hides those. Only programs of the machine's own word size run under it. The parent
// must be a subreaper. All methods throw Error.
class SignalGuard {
 public:
  // Others' resource limits are always out of reach. Unless `landlock_stops_signals`, the parent
  // judges each signal too: no fixed filter could, since any thread's id stands for its process.
  explicit SignalGuard(bool landlock_stops_signals);

  // In the child, which has given up new privileges.
  void Enter();

  // In the parent, which gets a thread for as long as the child or a descendant lives.
  void Serve();

 private:
  Fd parent_end_;
  Fd child_end_;
};

}  // namespace tunefleet
