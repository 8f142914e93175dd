#include "agent/runner/resident_worker.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "agent/turns/card_turn.h"

namespace tunefleet::agent {

constexpr std::chrono::milliseconds kLookForWaitersEvery{50};

void ResidentWorker::Tidy() {
  if (!mutex_.try_lock()) return;
  if (!std::exchange(used_, false)) Release();
  mutex_.unlock();
}

std::unique_lock<Mutex> ResidentWorker::Use() {
  std::unique_lock in_use(mutex_);
  mutex_.AssertHeld();
  used_ = true;
  return in_use;
}

Answer ResidentWorker::Ask(const Device& device, const StagedJob& job, worker::Request request,
                           const TimeLimits& limits, const std::stop_token& stop) {
  Enter(device, stop);
  Answer answer = slot_.Ask(&job, request, limits, stop);
  if (!answer.reply.no_room()) return answer;
  Clear(device, stop);
  if (request.has_trial()) request.mutable_trial()->mutable_spec()->set_alone(true);
  return slot_.Ask(&job, std::move(request), limits, stop);
}

void ResidentWorker::Enter(const Device& device, const std::stop_token& stop) {
  mutex_.AssertHeld();
  DeviceLock* const lock = LockOf(device);
  if (lock == nullptr) return;
  ReleaseIfAwaited();
  if (turns_.contains(device.uuid)) return;
  std::unique_ptr<DeviceLock::Turn> turn = lock->TryTake(DeviceLock::Mode::kShared);
  if (!turn) {
    Release();  // Whoever has this card may be waiting for one of our others.
    turn = lock->Take(DeviceLock::Mode::kShared, stop);
  }
  Hold(device, std::move(turn));
}

void ResidentWorker::Clear(const Device& device, const std::stop_token& stop) {
  mutex_.AssertHeld();
  Release();
  if (auto* lock = LockOf(device)) Hold(device, lock->Take(DeviceLock::Mode::kExclusive, stop));
}

void ResidentWorker::Release() {
  mutex_.AssertHeld();
  slot_.Release();
  turns_.clear();
}

DeviceLock* ResidentWorker::LockOf(const Device& device) {
  const std::filesystem::path& folder = slot_.options().lock_dir;
  if (device.kind != DeviceKind::kGpu || folder.empty()) return nullptr;
  return &locks_.try_emplace(device.uuid, folder, device.uuid + kContextsLock).first->second;
}

void ResidentWorker::Hold(const Device& device, std::unique_ptr<DeviceLock::Turn> turn) {
  turns_[device.uuid] = std::move(turn);
  if (!watcher_.joinable()) watcher_ = std::jthread(std::bind_front(&ResidentWorker::Watch, this));
  entered_.notify_one();
}

void ResidentWorker::ReleaseIfAwaited() {
  const auto must_end = [](const auto& held) {
    return held.second->Lapsed() || held.second->Awaited();
  };
  if (std::ranges::any_of(turns_, must_end)) Release();
}

void ResidentWorker::Watch(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  const auto has_turns = [this]() REQUIRES(mutex_) { return !turns_.empty(); };
  while (entered_.wait(mutex_, stop, has_turns) && !stop.stop_requested()) {
    try {
      ReleaseIfAwaited();
    } catch (const Error&) {
      Release();  // The next use reports what is wrong with the lock.
    }
    entered_.wait_for(mutex_, stop, kLookForWaitersEvery, [] { return false; });
  }
}

}  // namespace tunefleet::agent
