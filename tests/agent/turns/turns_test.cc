#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "agent/turns/device_lock.h"
#include "agent/turns/fair_semaphore.h"
#include "agent/turns/timing_queue.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {
namespace {

using namespace std::chrono_literals;
using Mode = DeviceLock::Mode;
using Turn = std::unique_ptr<DeviceLock::Turn>;

constexpr auto kNeverFrozen = 10min;

template <typename T>
bool StillWaits(const std::future<T>& future) {
  return future.wait_for(50ms) == std::future_status::timeout;
}

template <typename T>
bool Ends(const std::future<T>& future) {
  return future.wait_for(1min) == std::future_status::ready;
}

std::future<Turn> Ask(DeviceLock& lock, Mode mode, const std::stop_token& stop = {}) {
  return std::async(std::launch::async, [&lock, mode, stop] { return lock.Take(mode, stop); });
}

// Another process that has the device. It exits with 1 once it finds that its turn has lapsed.
class OtherAgent {
 public:
  OtherAgent(const std::filesystem::path& folder, std::chrono::milliseconds patience) {
    const Pipe ready = MakePipe();
    pid_ = fork();
    if (pid_ == 0) {
      DeviceLock lock(folder, "card", patience);
      const Turn turn = lock.Take(Mode::kExclusive, {});
      WriteAll(ready.write.get(), "!");
      for (int i = 0; i < 12'000 && !turn->Lapsed(); ++i) std::this_thread::sleep_for(10ms);
      _exit(turn->Lapsed() ? 1 : 0);
    }
    EXPECT_TRUE(WaitReadable(ready.read.get(), DeadlineIn(1min)));
  }

  void Signal(int signal) const { kill(pid_, signal); }

  [[nodiscard]] int Wait() const {
    int status = 0;
    waitpid(pid_, &status, 0);
    return status;
  }

 private:
  pid_t pid_;
};

TEST(DeviceLockTest, TimingExcludesAllElseOnItsDeviceOnly) {
  const TempDir folder;
  DeviceLock ours(folder.path(), "card", kNeverFrozen);
  DeviceLock theirs(folder.path(), "card", kNeverFrozen);
  DeviceLock other_card(folder.path(), "other", kNeverFrozen);
  for (const Mode mode : {Mode::kShared, Mode::kExclusive}) {
    Turn timing = ours.Take(Mode::kExclusive, {});
    const auto waiter = Ask(theirs, mode);
    EXPECT_TRUE(Ends(Ask(other_card, mode)));
    EXPECT_TRUE(StillWaits(waiter));
    timing.reset();
    EXPECT_TRUE(Ends(waiter));
  }
}

TEST(DeviceLockTest, CompilersShareButDoNotStarveATiming) {
  const TempDir folder;
  DeviceLock lock(folder.path(), "cpu", kNeverFrozen);
  Turn compiling = lock.Take(Mode::kShared, {});
  EXPECT_TRUE(Ends(Ask(lock, Mode::kShared)));
  auto timing = Ask(lock, Mode::kExclusive);
  std::future<Turn> later;
  // Until the timing has joined the queue, later compilations still pass.
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    later = Ask(lock, Mode::kShared);
    if (later.wait_for(300ms) == std::future_status::timeout) break;
  }
  EXPECT_TRUE(StillWaits(later));
  EXPECT_TRUE(StillWaits(timing));
  compiling.reset();
  timing.get().reset();
  EXPECT_TRUE(Ends(later));
}

TEST(DeviceLockTest, NoTwoAreEverInsideAtOnce) {
  const TempDir folder;
  std::atomic<int> inside = 0;
  std::vector<std::jthread> agents;
  for (int agent = 0; agent < 4; ++agent) {
    agents.emplace_back([&] {
      DeviceLock lock(folder.path(), "card", kNeverFrozen);
      for (int round = 0; round < 25; ++round) {
        const Turn turn = lock.Take(Mode::kExclusive, {});
        EXPECT_EQ(++inside, 1);
        std::this_thread::sleep_for(200us);
        --inside;
      }
    });
  }
}

TEST(DeviceLockTest, AStopEndsTheWaitAndLeavesTheQueue) {
  const TempDir folder;
  DeviceLock lock(folder.path(), "card", kNeverFrozen);
  Turn held = lock.Take(Mode::kExclusive, {});
  std::stop_source stop;
  auto waiter = Ask(lock, Mode::kExclusive, stop.get_token());
  stop.request_stop();
  EXPECT_THROW(waiter.get(), Error);
  held.reset();
  EXPECT_TRUE(Ends(Ask(lock, Mode::kExclusive)));
}

TEST(DeviceLockTest, AKilledAgentsTurnEnds) {
  const TempDir folder;
  const OtherAgent other(folder.path(), kNeverFrozen);
  DeviceLock lock(folder.path(), "card", kNeverFrozen);
  const auto waiter = Ask(lock, Mode::kExclusive);
  EXPECT_TRUE(StillWaits(waiter));
  other.Signal(SIGKILL);
  EXPECT_TRUE(WIFSIGNALED(other.Wait()));
  EXPECT_TRUE(Ends(waiter));
}

TEST(DeviceLockTest, AFrozenAgentIsPassedOverAndLearnsOfIt) {
  const TempDir folder;
  const OtherAgent other(folder.path(), 200ms);
  other.Signal(SIGSTOP);
  DeviceLock lock(folder.path(), "card", 200ms);
  EXPECT_TRUE(Ends(Ask(lock, Mode::kExclusive)));
  other.Signal(SIGCONT);
  EXPECT_EQ(WEXITSTATUS(other.Wait()), 1);
}

TEST(DeviceLockTest, MakesItsFolderOrSaysThatItCannot) {
  const TempDir folder;
  const DeviceLock lock(folder.path() / "new", "card");
  EXPECT_THROW(DeviceLock(folder.path() / "new" / "tunefleet-card.lock", "card"), Error);
}

TEST(FairSemaphoreTest, AFreedPermitGoesToWhoeverWaits) {
  FairSemaphore semaphore(2);
  const FairSemaphore::Permit first(semaphore, {});
  std::optional<FairSemaphore::Permit> second(std::in_place, semaphore, std::stop_token());
  std::stop_source stop;
  const auto ask = [&](const std::stop_token& token) {
    const FairSemaphore::Permit permit(semaphore, token);
  };
  auto impatient = std::async(std::launch::async, ask, stop.get_token());
  auto patient = std::async(std::launch::async, ask, std::stop_token());
  EXPECT_TRUE(StillWaits(patient));
  stop.request_stop();
  EXPECT_THROW(impatient.get(), Error);
  second.reset();
  EXPECT_NO_THROW(patient.get());
}

TEST(TimingQueueTest, OnTheCpuCompilingAndTimingTakeTurns) {
  const TempDir folder;
  DeviceLock cpu(folder.path(), "cpu", kNeverFrozen);
  FairSemaphore cores(2);
  TimingQueue timings(cpu, 4, &cores);
  std::atomic<int> compiling = 0;
  std::atomic<int> timed = 0;
  const auto timing = [&] {
    const int before = timed;
    std::this_thread::sleep_for(300us);
    EXPECT_EQ(compiling, 0);
    EXPECT_EQ(timed++, before);
  };
  const auto slot = [&] {
    for (int lease = 0; lease < 10; ++lease) {
      {
        const FairSemaphore::Permit core(cores, {});
        const Turn turn = cpu.Take(Mode::kShared, {});
        ++compiling;
        std::this_thread::sleep_for(1ms);
        --compiling;
      }
      timings.Run(timing, {});
    }
  };
  {
    const std::jthread slots[] = {std::jthread(slot), std::jthread(slot), std::jthread(slot)};
  }
  EXPECT_EQ(timed, 30);
}

TEST(TimingQueueTest, ATimingThatThrowsGivesTheDeviceBack) {
  const TempDir folder;
  DeviceLock lock(folder.path(), "card", kNeverFrozen);
  TimingQueue timings(lock, 4, nullptr);
  EXPECT_THROW(timings.Run([] { throw BadInput("no"); }, {}), Error);
  EXPECT_TRUE(Ends(Ask(lock, Mode::kExclusive)));
}

}  // namespace
}  // namespace tunefleet::agent
