#pragma once

#include <memory>
#include <optional>

#include "agent/turns/device_lock.h"
#include "platform/device/device.h"

namespace tunefleet::agent {

// Endings for a card's uuid. Workers share the first lock while they have a context on the card. A
// whole program takes both alone, since we cannot tell whether it found room. Those who would hold
// up others by waiting for a context share the second beforehand.
inline constexpr char kContextsLock[] = "-contexts";
inline constexpr char kProgramsLock[] = "-programs";

// One turn of such a lock, which it waits for. It does nothing unless the device is a GPU.
class CardTurn {
 public:
  CardTurn(const std::filesystem::path& folder, const Device& device, const char* lock,
           DeviceLock::Mode mode, const std::stop_token& stop) {
    if (device.kind == DeviceKind::kGpu)
      turn_ = lock_.emplace(folder, device.uuid + lock).Take(mode, stop);
  }

 private:
  std::optional<DeviceLock> lock_;
  std::unique_ptr<DeviceLock::Turn> turn_;
};

// Keeps all workers off a card, for a whole program.
struct EmptyCard {
  EmptyCard(const std::filesystem::path& folder, const Device& device, const std::stop_token& stop)
      : programs(folder, device, kProgramsLock, DeviceLock::Mode::kExclusive, stop),
        contexts(folder, device, kContextsLock, DeviceLock::Mode::kExclusive, stop) {}

  CardTurn programs;
  CardTurn contexts;
};

}  // namespace tunefleet::agent
