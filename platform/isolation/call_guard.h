#pragma once

#include "platform/system/fd.h"
#include "platform/system/isolation.h"

namespace tunefleet {

// Keeps the next child, and all that it starts, from ending other processes of their user and from
// connecting to their unix sockets, where no namespace hides those. Only programs of the machine's
// own word size run under it. The parent must be a subreaper. All methods throw Error.
class CallGuard {
 public:
  // Others' resource limits are always out of reach. The parent judges the signals and connections
  // that this version of Landlock does not. No fixed filter could, since any thread's id stands for
  // its process, and an address lies in memory.
  explicit CallGuard(int landlock_version);

  // In the child, which has given up new privileges.
  void Enter();

  // In the parent, which gets a thread for as long as the child or a descendant lives. They may
  // connect to each other's sockets, and to those that `sockets` give any access to.
  void Serve(FileRules sockets);

 private:
  int landlock_version_;
  Fd parent_end_;
  Fd child_end_;
};

}  // namespace tunefleet
