#include "agent/turns/card_presence.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace tunefleet::agent {
namespace {

constexpr std::chrono::milliseconds kLookForWaitersEvery{50};

std::string LockName(const std::string& uuid) { return uuid + "-contexts"; }
std::string ProgramLockName(const std::string& uuid) { return uuid + "-programs"; }

}  // namespace

CardPresence::CardPresence(std::filesystem::path lock_folder, std::function<void()> leave)
    : lock_folder_(std::move(lock_folder)), leave_(std::move(leave)) {}

std::unique_lock<Mutex> CardPresence::Use() {
  std::unique_lock in_use(mutex_);
  mutex_.AssertHeld();
  used_ = true;
  return in_use;
}

void CardPresence::Enter(const std::string& uuid, const std::stop_token& stop) {
  mutex_.AssertHeld();
  LeaveIfAwaited();
  if (lock_folder_.empty() || turns_.contains(uuid)) return;
  std::unique_ptr<DeviceLock::Turn> turn = LockOf(uuid).TryTake(DeviceLock::Mode::kShared);
  if (!turn) {
    Leave();  // Whoever has this card may be waiting for one of our others.
    turn = LockOf(uuid).Take(DeviceLock::Mode::kShared, stop);
  }
  Hold(uuid, std::move(turn));
}

void CardPresence::Clear(const std::string& uuid, const std::stop_token& stop) {
  mutex_.AssertHeld();
  Leave();
  if (!lock_folder_.empty()) Hold(uuid, LockOf(uuid).Take(DeviceLock::Mode::kExclusive, stop));
}

void CardPresence::Leave() {
  mutex_.AssertHeld();
  leave_();
  turns_.clear();
}

void CardPresence::LeaveIfUnused() {
  if (!mutex_.try_lock()) return;
  if (!std::exchange(used_, false)) Leave();
  mutex_.unlock();
}

DeviceLock& CardPresence::LockOf(const std::string& uuid) {
  return locks_.try_emplace(uuid, lock_folder_, LockName(uuid)).first->second;
}

void CardPresence::Hold(const std::string& uuid, std::unique_ptr<DeviceLock::Turn> turn) {
  turns_[uuid] = std::move(turn);
  if (!watcher_.joinable()) {
    watcher_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
  }
  entered_.notify_one();
}

void CardPresence::LeaveIfAwaited() {
  const auto must_end = [](const auto& held) {
    return held.second->Lapsed() || held.second->Awaited();
  };
  if (std::ranges::any_of(turns_, must_end)) Leave();
}

void CardPresence::Watch(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  const auto has_turns = [this]() REQUIRES(mutex_) { return !turns_.empty(); };
  while (entered_.wait(mutex_, stop, has_turns) && !stop.stop_requested()) {
    try {
      LeaveIfAwaited();
    } catch (const Error&) {
      Leave();  // The next use reports what is wrong with the lock.
    }
    entered_.wait_for(mutex_, stop, kLookForWaitersEvery, [] { return false; });
  }
}

CardWithoutProgram::CardWithoutProgram(const std::filesystem::path& lock_folder,
                                       const std::string& uuid, const std::stop_token& stop)
    : lock_(lock_folder, ProgramLockName(uuid)),
      turn_(lock_.Take(DeviceLock::Mode::kShared, stop)) {}

EmptyCard::EmptyCard(const std::filesystem::path& lock_folder, const Device& device,
                     const std::stop_token& stop) {
  if (device.kind != DeviceKind::kGpu) return;
  for (const std::string& name : {ProgramLockName(device.uuid), LockName(device.uuid)}) {
    turns_.push_back(
        locks_.emplace_back(lock_folder, name).Take(DeviceLock::Mode::kExclusive, stop));
  }
}

}  // namespace tunefleet::agent
