#pragma once

// A forked child has only the thread that forked. A lock that another thread held at that moment
// is never released there: one of ours, of OpenSSL or Protobuf, or that of a static variable on its
// first use. libtunefleet lives in programs that fork whenever they like, so it has fork() wait
// until no thread is in its code, except to sleep.
namespace tunefleet {

// While it lives, a fork() in another thread waits, for 10 s at most. Guards may be nested. The
// thread must not wait for one that forks.
class ForkGuard {
 public:
  ForkGuard() noexcept;
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

// Lifts this thread's guards, if it has any, while it lives: for a wait in which it holds no lock.
class ForksAllowed {
 public:
  ForksAllowed() noexcept;
  ForksAllowed(const ForksAllowed&) = delete;
  ForksAllowed& operator=(const ForksAllowed&) = delete;
  ~ForksAllowed();

 private:
  int lifted_guards_;
};

// Throws Error (kUnavailable) in a child whose fork gave up waiting, where any lock may be stuck.
void RequireCleanFork();

}  // namespace tunefleet
