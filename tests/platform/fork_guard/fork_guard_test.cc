#include "platform/fork_guard/fork_guard.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <latch>
#include <mutex>
#include <thread>

#include "core/base/error.h"

namespace tunefleet {
namespace {

bool HoldsInChild(const std::function<bool()>& condition) {
  const pid_t child = fork();
  if (child == 0) _exit(condition() ? 0 : 1);
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool WasForkClean() try {
  const ForkGuard guard;
  RequireCleanFork();
  return true;
} catch (const Error&) {
  return false;
}

TEST(ForkGuard, KeepsAForkOutUntilTheOutermostGuardEnds) {
  std::mutex mutex;
  std::latch locked(1);
  const std::jthread other([&] {
    const ForkGuard outer;
    const std::scoped_lock lock(mutex);
    {
      const ForkGuard inner;
    }
    locked.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  });
  locked.wait();
  EXPECT_TRUE(HoldsInChild([&] { return mutex.try_lock() && WasForkClean(); }));
}

TEST(ForkGuard, LetsAForkPassAThreadThatOnlyWaits) {
  std::latch waiting(1);
  std::latch forked(1);
  const std::jthread other([&] {
    const ForkGuard outer;
    const ForkGuard inner;
    const ForksAllowed allowed;
    waiting.count_down();
    forked.wait();
  });
  waiting.wait();
  EXPECT_TRUE(HoldsInChild(WasForkClean));
  forked.count_down();
}

TEST(ForkGuard, TellsAChildThatWasForkedPastAGuard) {
  const ForkGuard guard;
  EXPECT_FALSE(HoldsInChild(WasForkClean));
  EXPECT_TRUE(WasForkClean());
}

}  // namespace
}  // namespace tunefleet
