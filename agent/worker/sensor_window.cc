#include "agent/worker/sensor_window.h"

#include <chrono>
#include <optional>
#include <vector>

#include "core/stats/estimate.h"

namespace tunefleet::agent {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds kSensorWindow{0.5};
constexpr Seconds kLongestCounterStep{0.2};
// Newer cards give their power as the mean of the last second.
constexpr Seconds kPowerAveraging{1.0};

// Keeps the device busy, and remembers the launches' times.
class Load {
 public:
  explicit Load(const std::function<double()>& run) : run_(run) {}

  // Runs once, and on until `done` or for `longest`. Returns the time since the start.
  Seconds RunUntil(Seconds longest, const std::function<bool()>& done = {}) {
    const Seconds end = Elapsed() + longest;
    do {
      times_ms_.push_back(run_());
    } while (Elapsed() < end && !(done && done()));
    return Elapsed();
  }

  [[nodiscard]] double median_ms() const { return EstimateMedian(times_ms_).median; }

 private:
  [[nodiscard]] Seconds Elapsed() const { return std::chrono::steady_clock::now() - start_; }

  const std::function<double()>& run_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::vector<double> times_ms_;
};

// The counter moves in steps, so the window starts and ends on one.
std::optional<double> PowerByCounter(Sensors& sensors, Load& load) {
  const auto await_step = [&] {
    const std::optional<double> before = sensors.EnergyJ();
    return load.RunUntil(kLongestCounterStep, [&] { return sensors.EnergyJ() != before; });
  };
  if (!sensors.EnergyJ()) return std::nullopt;
  const Seconds start = await_step();
  const std::optional<double> first = sensors.EnergyJ();
  load.RunUntil(kSensorWindow);
  const Seconds end = await_step();
  const std::optional<double> last = sensors.EnergyJ();
  if (!first || !last || *last <= *first) return std::nullopt;
  return (*last - *first) / (end - start).count();
}

}  // namespace

Metrics ReadSensorsUnderLoad(Sensors& sensors, const std::function<double()>& run) {
  Load load(run);
  std::optional<double> power_w = PowerByCounter(sensors, load);
  if (!power_w) {
    load.RunUntil(kPowerAveraging);
    power_w = sensors.PowerW();
  }
  Metrics metrics;
  if (power_w) {
    metrics["power_w"] = *power_w;
    metrics["energy_j"] = *power_w * load.median_ms() / 1000;
  }
  if (const auto reading = sensors.TemperatureC()) metrics["temperature_c"] = *reading;
  if (const auto reading = sensors.SmClockMhz()) metrics["sm_clock_mhz"] = *reading;
  if (const auto reading = sensors.MemoryClockMhz()) metrics["memory_clock_mhz"] = *reading;
  return metrics;
}

}  // namespace tunefleet::agent
