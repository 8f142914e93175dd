#pragma once

#include <sys/types.h>

#include <cstdint>
#include <list>
#include <stop_token>

#include "core/base/mutex.h"
#include "platform/system/fd.h"
#include "platform/system/process_tree.h"

namespace tunefleet {

// The memory that several trees of processes may keep resident together. When they pass it, some
// are ended, before the kernel would end a whole container: first the idle ones, then the large
// ones, and never the largest that is busy. To end a tree is to send SIGTERM to its root.
// Thread-safe.
class MemoryBudget {
  struct Tree {
    pid_t root = 0;
    std::uint64_t bytes = 0;
    Deadline measured{};
    bool busy = false;
    bool ended = false;
  };

 public:
  // One tree's part. It must not outlive the budget, and serves one thread at a time.
  class Share {
   public:
    Share(MemoryBudget& budget, pid_t root);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Inspects the tree, which is busy from now on, and holds all trees to the budget. Nothing else
    // does, so call it several times a second while the tree works.
    [[nodiscard]] TreeState Look();

    // The tree is idle from now on. If it was ended while it was busy, this waits until another
    // try stands a chance, or for `stop`.
    void Rest(const std::stop_token& stop);

   private:
    MemoryBudget& budget_;
    std::list<Tree>::iterator tree_;
  };

  explicit MemoryBudget(std::uint64_t bytes) : bytes_(bytes) {}

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  void Enforce() REQUIRES(mutex_);
  [[nodiscard]] bool TakeTurnToRetry(std::uint64_t bytes);

  const std::uint64_t bytes_;
  Mutex mutex_;
  std::list<Tree> trees_ GUARDED_BY(mutex_);
  Deadline next_retry_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet
