#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "platform/isolation/call_guard.h"
#include "platform/system/fd.h"
#include "platform/system/isolation.h"

namespace tunefleet {

// Isolates the next child of a process that has one thread. Without isolation it does nothing.
//
//   Isolator isolator(isolation);
//   if (fork() == 0) {
//     isolator.Enter(folder);
//     ...
//   }
//   isolator.Serve();
//
// With namespaces the parent gets one more child, which is the first process of the PID namespace.
// All in there end with that one, and it ends with the Isolator or the parent. All throw Error.
class Isolator {
 public:
  explicit Isolator(Isolation isolation);

  // What getppid() gives the child while the parent lives.
  [[nodiscard]] pid_t parent_id() const { return parent_id_; }

  // Besides its files, the child keeps the devices that computing needs. It has no capabilities,
  // even as root. `folder` becomes its working directory.
  void Enter(const std::filesystem::path& folder);

  // In the parent, which must be a subreaper, and may get a thread for it.
  void Serve();

 private:
  Isolation isolation_;
  pid_t parent_id_;
  Fd lifeline_;
  std::optional<CallGuard> guard_;
};

}  // namespace tunefleet
