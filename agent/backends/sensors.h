#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/device/device.h"

namespace tunefleet::agent {

// What holds a GPU's clock down, from the mildest cause to the gravest.
enum class Slowdown : std::uint8_t {
  kNone,      // Nothing, idleness or an administrator's lock.
  kPowerCap,  // The driver keeps the card within its power limit,
  kHeatCap,   // or within its working temperature.
  kBrake,     // The hardware at least halves the clock, in an emergency of heat or power.
};

// A GPU's sensors and the settings that can be tuned. They need no context and run none of the
// users' code, so the agent may open them too. A reading that the card lacks is absent.
class Sensors {
 public:
  virtual ~Sensors() = default;

  [[nodiscard]] virtual std::optional<double> SmClockMhz() = 0;
  // What the SM clock is under a light load.
  [[nodiscard]] virtual std::optional<double> DefaultSmClockMhz() = 0;
  [[nodiscard]] virtual std::optional<Slowdown> ClockSlowdown() = 0;
  [[nodiscard]] virtual std::optional<double> MemoryClockMhz() = 0;
  [[nodiscard]] virtual std::optional<double> PowerW() = 0;
  // A counter since the driver was loaded. It moves in steps, every 20 to 100 ms.
  [[nodiscard]] virtual std::optional<double> EnergyJ() = 0;
  [[nodiscard]] virtual std::optional<double> TemperatureC() = 0;
  [[nodiscard]] virtual std::optional<double> PowerLimitW() = 0;

  // These outlive the process, and usually need root. They throw DeviceError: kRefused for a value
  // that the card does not take, else kMachine. To put the power limit back, set the old one.
  virtual void SetPowerLimitW(double watts) = 0;
  virtual void LockSmClockMhz(double mhz) = 0;
  virtual void LockMemoryClockMhz(double mhz) = 0;
  virtual void UnlockSmClock() = 0;
  virtual void UnlockMemoryClock() = 0;
};

// Null unless `device` is an NVIDIA card, through either backend, that NVML knows by its uuid.
[[nodiscard]] std::unique_ptr<Sensors> OpenSensors(const Device& device);

// For each of the node's NVIDIA cards, whatever CUDA_VISIBLE_DEVICES says: its uuid, or those of
// its MIG instances with commas between them. Empty without NVML.
[[nodiscard]] std::vector<std::string> NvidiaUuids();

}  // namespace tunefleet::agent
