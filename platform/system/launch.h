#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "platform/system/fd.h"
#include "platform/system/process.h"

namespace tunefleet {

// The fork and exec behind process.h. The child of a multi-threaded parent may not allocate or
// take a lock, so the constructor prepares all that the child needs.
class Launch {
 public:
  explicit Launch(const ProcessOptions& options);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // Both return the process id once the program runs, and throw if it cannot be started.
  // With a `lifeline`, the child's group gets the death signal when that pipe is closed, and the
  // child also when the calling thread ends.
  pid_t StartChild(const Pipe* lifeline);
  pid_t StartDetached();

 private:
  struct Report;

  pid_t Fork();
  pid_t AwaitExec();

  // These run in the child.
  [[noreturn]] void Exec();
  [[noreturn]] void Fail(const char* step) const;
  void TieTo(const Pipe& lifeline) const;
  void ApplyLimits() const;
  void BecomeUser() const;
  void ArrangeDescriptors();

  struct Handover {
    int child_fd;
    Fd source;  // A copy above every `child_fd`, so that no dup2 overwrites a later source.
  };

  const ProcessOptions& options_;
  std::string program_;
  std::vector<std::string> variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
  std::vector<Handover> handovers_;  // In the order of `child_fd`.
  Pipe reports_;                     // From the child; a successful exec closes it.
  pid_t tied_parent_ = 0;
};

}  // namespace tunefleet
