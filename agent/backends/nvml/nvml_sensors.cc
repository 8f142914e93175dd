#include <fmt/core.h>

#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "agent/backends/checks.h"
#include "agent/backends/nvml/nvml_api.h"
#include "agent/backends/sensors.h"
#include "platform/device/shared_library.h"

// clang-format off
#define TUNEFLEET_NVML_FUNCTIONS(F)                                                                \
  F(nvmlInit_v2) F(nvmlErrorString) F(nvmlDeviceGetHandleByUUID)                                   \
  F(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) F(nvmlDeviceGetClockInfo)                        \
  F(nvmlDeviceGetMaxClockInfo) F(nvmlDeviceGetDefaultApplicationsClock)                            \
  F(nvmlDeviceGetCurrentClocksThrottleReasons) F(nvmlDeviceGetPowerUsage)                          \
  F(nvmlDeviceGetTotalEnergyConsumption) F(nvmlDeviceGetTemperature)                               \
  F(nvmlDeviceGetPowerManagementLimit) F(nvmlDeviceGetPowerManagementLimitConstraints)             \
  F(nvmlDeviceSetPowerManagementLimit) F(nvmlDeviceSetGpuLockedClocks)                             \
  F(nvmlDeviceSetMemoryLockedClocks) F(nvmlDeviceResetGpuLockedClocks)                             \
  F(nvmlDeviceResetMemoryLockedClocks) F(nvmlDeviceGetCurrentClocksEventReasons)                   \
  F(nvmlDeviceGetTemperatureV) F(nvmlDeviceGetCount_v2) F(nvmlDeviceGetHandleByIndex_v2)           \
  F(nvmlDeviceGetUUID) F(nvmlDeviceGetMaxMigDeviceCount) F(nvmlDeviceGetMigDeviceHandleByIndex)
// clang-format on

namespace tunefleet::agent {
namespace {

constexpr double kPerMilli = 1e-3;

// A function that the driver lacks is null: old drivers lack a function's successor, and new ones
// drop what NVIDIA has deprecated.
struct NvmlApi {
  TUNEFLEET_NVML_FUNCTIONS(TUNEFLEET_DECLARE_FUNCTION)
};

template <typename Function, typename... Arguments>
nvmlReturn_t CallNvml(Function* function, Arguments... arguments) {
  return function == nullptr ? NVML_ERROR_NOT_SUPPORTED : function(arguments...);
}

std::optional<NvmlApi> LoadNvml() {
  try {
    const SharedLibrary library("libnvidia-ml.so.1");
    NvmlApi api;
#define TUNEFLEET_BIND_IF_PRESENT(name) library.BindIfPresent(api.name, #name);
    TUNEFLEET_NVML_FUNCTIONS(TUNEFLEET_BIND_IF_PRESENT)
#undef TUNEFLEET_BIND_IF_PRESENT
    if (api.nvmlErrorString != nullptr && CallNvml(api.nvmlInit_v2) == NVML_SUCCESS) return api;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

const std::optional<NvmlApi>& Nvml() {
  static const std::optional<NvmlApi> kNvml = LoadNvml();
  return kNvml;
}

// A card that is not divided has none.
std::vector<nvmlDevice_t> MigInstancesOf(const NvmlApi& nvml, nvmlDevice_t card) {
  std::vector<nvmlDevice_t> parts;
  unsigned places = 0;
  if (CallNvml(nvml.nvmlDeviceGetMaxMigDeviceCount, card, &places) != NVML_SUCCESS) return parts;
  for (unsigned place = 0; place < places; ++place) {
    nvmlDevice_t part = nullptr;
    if (CallNvml(nvml.nvmlDeviceGetMigDeviceHandleByIndex, card, place, &part) == NVML_SUCCESS) {
      parts.push_back(part);
    }
  }
  return parts;
}

class NvmlSensors final : public Sensors {
 public:
  NvmlSensors(const NvmlApi& nvml, nvmlDevice_t card, bool is_part)
      : nvml_(nvml), card_(card), is_part_(is_part) {}

  std::optional<double> SmClockMhz() override {
    return Read<unsigned>(1, nvml_.nvmlDeviceGetClockInfo, NVML_CLOCK_SM);
  }
  std::optional<double> DefaultSmClockMhz() override {
    const auto mhz = Read<unsigned>(1, nvml_.nvmlDeviceGetDefaultApplicationsClock, NVML_CLOCK_SM);
    return mhz ? mhz : MostMhz(NVML_CLOCK_SM);
  }
  std::optional<Slowdown> ClockSlowdown() override {
    unsigned long long reasons = 0;
    for (auto* const function : {nvml_.nvmlDeviceGetCurrentClocksEventReasons,
                                 nvml_.nvmlDeviceGetCurrentClocksThrottleReasons}) {
      if (CallNvml(function, card_, &reasons) != NVML_SUCCESS) continue;
      if ((reasons & kNvmlReasonHardwareSlowdown) != 0) return Slowdown::kBrake;
      if ((reasons & kNvmlReasonThermalSlowdown) != 0) return Slowdown::kHeatCap;
      return (reasons & kNvmlReasonPowerCap) != 0 ? Slowdown::kPowerCap : Slowdown::kNone;
    }
    return std::nullopt;
  }
  std::optional<double> MemoryClockMhz() override {
    return Read<unsigned>(1, nvml_.nvmlDeviceGetClockInfo, NVML_CLOCK_MEM);
  }
  // A MIG instance's card draws power for the other instances too.
  std::optional<double> PowerW() override {
    return is_part_ ? std::nullopt : Read<unsigned>(kPerMilli, nvml_.nvmlDeviceGetPowerUsage);
  }
  std::optional<double> EnergyJ() override {
    if (is_part_) return std::nullopt;
    return Read<unsigned long long>(kPerMilli, nvml_.nvmlDeviceGetTotalEnergyConsumption);
  }
  std::optional<double> TemperatureC() override {
    nvmlTemperature_t reading;
    if (CallNvml(nvml_.nvmlDeviceGetTemperatureV, card_, &reading) == NVML_SUCCESS)
      return reading.celsius;
    return Read<unsigned>(1, nvml_.nvmlDeviceGetTemperature, NVML_TEMPERATURE_GPU);
  }
  std::optional<double> PowerLimitW() override {
    return Read<unsigned>(kPerMilli, nvml_.nvmlDeviceGetPowerManagementLimit);
  }

  void SetPowerLimitW(double watts) override {
    unsigned least_mw = 0;
    unsigned most_mw = 0;
    Change("reading the power limits", nvml_.nvmlDeviceGetPowerManagementLimitConstraints,
           &least_mw, &most_mw);
    const double milliwatts = std::round(watts / kPerMilli);
    if (!(milliwatts >= least_mw && milliwatts <= most_mw)) {
      throw Refusal(
          fmt::format("a power limit of {:g} W is outside the card's range, {:g} to {:g} W", watts,
                      least_mw * kPerMilli, most_mw * kPerMilli));
    }
    Change("setting the power limit", nvml_.nvmlDeviceSetPowerManagementLimit,
           static_cast<unsigned>(milliwatts));
  }
  void LockSmClockMhz(double mhz) override {
    const unsigned clock = RequireClock("an SM", NVML_CLOCK_SM, mhz);
    Change("locking the SM clock", nvml_.nvmlDeviceSetGpuLockedClocks, clock, clock);
  }
  void LockMemoryClockMhz(double mhz) override {
    const unsigned clock = RequireClock("a memory", NVML_CLOCK_MEM, mhz);
    Change("locking the memory clock", nvml_.nvmlDeviceSetMemoryLockedClocks, clock, clock);
  }
  void UnlockSmClock() override {
    Change("unlocking the SM clock", nvml_.nvmlDeviceResetGpuLockedClocks);
  }
  void UnlockMemoryClock() override {
    Change("unlocking the memory clock", nvml_.nvmlDeviceResetMemoryLockedClocks);
  }

 private:
  template <typename Number, typename Function, typename... Which>
  std::optional<double> Read(double scale, Function* function, Which... which) const {
    Number number = 0;
    if (CallNvml(function, card_, which..., &number) != NVML_SUCCESS) return std::nullopt;
    return scale * static_cast<double>(number);
  }

  [[nodiscard]] std::optional<double> MostMhz(nvmlClockType_t type) const {
    return Read<unsigned>(1, nvml_.nvmlDeviceGetMaxClockInfo, type);
  }

  // The driver would take any clock, and run at the nearest that the card has.
  [[nodiscard]] unsigned RequireClock(std::string_view which, nvmlClockType_t type,
                                      double mhz) const {
    constexpr double kBeyondAnyCardMhz = 1e5;
    const double most = MostMhz(type).value_or(kBeyondAnyCardMhz);
    if (mhz >= 1 && mhz <= most) return static_cast<unsigned>(std::lround(mhz));
    throw Refusal(fmt::format("{} clock of {:g} MHz is outside the card's range, up to {:g} MHz",
                              which, mhz, most));
  }

  template <typename Function, typename... Arguments>
  void Change(std::string_view doing, Function* function, Arguments... arguments) const {
    if (is_part_) throw MachineFailure("a MIG instance shares its settings with the whole card");
    const nvmlReturn_t result = CallNvml(function, card_, arguments...);
    if (result == NVML_SUCCESS) return;
    const std::string message =
        fmt::format("{} failed: {}{}", doing, nvml_.nvmlErrorString(result),
                    result == NVML_ERROR_NO_PERMISSION ? "; the agent must run as root" : "");
    throw result == NVML_ERROR_INVALID_ARGUMENT ? Refusal(message) : MachineFailure(message);
  }

  const NvmlApi& nvml_;
  nvmlDevice_t card_;
  bool is_part_;  // The device is a MIG instance of `card_`.
};

}  // namespace

std::unique_ptr<Sensors> OpenSensors(const Device& device) {
  if (device.kind != DeviceKind::kGpu || device.vendor != "nvidia") return nullptr;
  const std::optional<NvmlApi>& nvml = Nvml();
  nvmlDevice_t card = nullptr;
  if (!nvml ||
      CallNvml(nvml->nvmlDeviceGetHandleByUUID, device.uuid.c_str(), &card) != NVML_SUCCESS) {
    return nullptr;
  }
  const bool is_part = device.uuid.starts_with("MIG-");
  if (is_part &&
      CallNvml(nvml->nvmlDeviceGetDeviceHandleFromMigDeviceHandle, card, &card) != NVML_SUCCESS) {
    return nullptr;
  }
  return std::make_unique<NvmlSensors>(*nvml, card, is_part);
}

std::vector<std::string> NvidiaUuids() {
  constexpr unsigned kUuidBytes = 96;
  const std::optional<NvmlApi>& nvml = Nvml();
  std::vector<std::string> uuids;
  unsigned count = 0;
  if (!nvml || CallNvml(nvml->nvmlDeviceGetCount_v2, &count) != NVML_SUCCESS) return uuids;
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t card = nullptr;
    if (CallNvml(nvml->nvmlDeviceGetHandleByIndex_v2, index, &card) != NVML_SUCCESS) continue;
    std::vector<nvmlDevice_t> devices = MigInstancesOf(*nvml, card);
    if (devices.empty()) devices.push_back(card);
    std::string& list = uuids.emplace_back();
    for (nvmlDevice_t device : devices) {
      std::array<char, kUuidBytes> uuid{};
      if (CallNvml(nvml->nvmlDeviceGetUUID, device, uuid.data(), kUuidBytes) == NVML_SUCCESS) {
        list.append(list.empty() ? "" : ",").append(uuid.data());
      }
    }
  }
  return uuids;
}

}  // namespace tunefleet::agent
