// The double of libnvidia-ml.so.1. It lacks the functions that NVIDIA has deprecated.

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

#include "agent/backends/nvml/nvml_api.h"
#include "tests/doubles/card.h"

using tunefleet::doubles::Card;
using tunefleet::doubles::Cards;
using tunefleet::doubles::NumberFromEnvironment;

struct nvmlDevice_st {  // NOLINT(readability-identifier-naming): NVML's name.
  Card* card;
  std::uint64_t counted_step = 0;
  double energy_mj = 1e9;
};

namespace {

constexpr std::chrono::milliseconds kCounterStep{20};

std::vector<nvmlDevice_st> handles;  // Empty until nvmlInit. The cards come first.

nvmlReturn_t Verify(nvmlDevice_t device) {
  if (handles.empty()) return NVML_ERROR_UNINITIALIZED;
  for (const nvmlDevice_st& handle : handles) {
    if (&handle == device) return NVML_SUCCESS;
  }
  return NVML_ERROR_INVALID_ARGUMENT;
}

template <typename Number>
nvmlReturn_t Answer(nvmlDevice_t device, Number* answer, auto read) {
  if (const nvmlReturn_t result = Verify(device); result != NVML_SUCCESS) return result;
  if (answer == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  *answer = read(*device->card);
  return NVML_SUCCESS;
}

nvmlReturn_t Change(nvmlDevice_t device, const char* name, std::optional<unsigned> value) {
  if (const nvmlReturn_t result = Verify(device); result != NVML_SUCCESS) return result;
  return device->card->Set(name, value) ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

unsigned FullClockMhz(nvmlClockType_t type) {
  return type == NVML_CLOCK_MEM ? Card::kMemoryClockMhz : Card::kFullClockMhz;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() {
  if (!handles.empty()) return NVML_SUCCESS;
  for (Card& card : Cards()) handles.push_back({&card});
  for (Card& card : Cards()) {
    for (Card& part : card.parts) handles.push_back({&part});
  }
  return NVML_SUCCESS;
}

const char* nvmlErrorString(nvmlReturn_t result) {
  if (result == NVML_ERROR_NO_PERMISSION) return "Insufficient Permissions";
  if (result == NVML_ERROR_NOT_SUPPORTED) return "Not Supported";
  return result == NVML_ERROR_INVALID_ARGUMENT ? "Invalid Argument" : "Unknown Error";
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  if (handles.empty()) return NVML_ERROR_UNINITIALIZED;
  if (uuid == nullptr || device == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  for (nvmlDevice_st& handle : handles) {
    if (handle.card->UuidText() != uuid) continue;
    *device = &handle;
    return NVML_SUCCESS;
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = Cards().size();
  return handles.empty() ? NVML_ERROR_UNINITIALIZED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  if (index >= Cards().size()) return NVML_ERROR_INVALID_ARGUMENT;
  return nvmlDeviceGetHandleByUUID(Cards()[index].UuidText().c_str(), device);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  int written = 0;
  return Answer(device, &written, [&](const Card& card) {
    return std::snprintf(uuid, length, "%s", card.UuidText().c_str());
  });
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  return Answer(device, count, [](const Card& card) { return card.parts.empty() ? 0 : 7; });
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t* part) {
  if (const nvmlReturn_t result = Verify(device); result != NVML_SUCCESS) return result;
  if (index >= device->card->parts.size()) return NVML_ERROR_NOT_FOUND;
  return nvmlDeviceGetHandleByUUID(device->card->parts[index].UuidText().c_str(), part);
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t part, nvmlDevice_t* device) {
  if (const nvmlReturn_t result = Verify(part); result != NVML_SUCCESS) return result;
  if (!part->card->is_part) return NVML_ERROR_INVALID_ARGUMENT;
  return nvmlDeviceGetHandleByIndex_v2(part->card->index, device);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return Answer(device, mhz, [type](const Card& card) {
    if (type != NVML_CLOCK_MEM) return card.SmClockMhz();
    return card.Setting("memory_clock_mhz").value_or(Card::kMemoryClockMhz);
  });
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* mhz) {
  return Answer(device, mhz, [type](const Card&) { return FullClockMhz(type); });
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  return Answer(device, reasons, [](const Card& card) { return card.ClockReasons(); });
}

// NVIDIA's Python bindings ask for this.
extern "C" nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device,
                                                      std::array<unsigned, 2>* gpu_and_memory) {
  return Answer(device, gpu_and_memory, [](const Card&) {
    const unsigned percent = NumberFromEnvironment("TUNEFLEET_DOUBLE_UTILIZATION", 0);
    return std::array{percent, 0U};
  });
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return Answer(device, milliwatts, [](const Card& card) { return card.PowerMw(); });
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device,
                                                 unsigned long long* millijoules) {
  return Answer(device, millijoules, [device](const Card& card) {
    const std::uint64_t step = std::chrono::steady_clock::now().time_since_epoch() / kCounterStep;
    const std::uint64_t steps = device->counted_step == 0 ? 0 : step - device->counted_step;
    device->counted_step = step;
    device->energy_mj +=
        card.PowerMw() * std::chrono::duration<double>(steps * kCounterStep).count();
    return static_cast<unsigned long long>(device->energy_mj);
  });
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t* temperature) {
  constexpr unsigned kFirstVersion = 0x0100000c;
  if (temperature == nullptr || temperature->version != kFirstVersion ||
      temperature->sensor != NVML_TEMPERATURE_GPU) {
    return NVML_ERROR_INVALID_ARGUMENT;
  }
  return Answer(device, &temperature->celsius,
                [](const Card& card) { return card.InDip() ? 90 : 55; });
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned* milliwatts) {
  return Answer(device, milliwatts, [](const Card& card) { return card.PowerLimitMw(); });
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned* least_mw,
                                                          unsigned* most_mw) {
  if (most_mw == nullptr) return NVML_ERROR_INVALID_ARGUMENT;
  *most_mw = Card::kMostPowerMw;
  return Answer(device, least_mw, [](const Card&) { return Card::kLeastPowerMw; });
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned milliwatts) {
  if (milliwatts < Card::kLeastPowerMw || milliwatts > Card::kMostPowerMw) {
    return NVML_ERROR_INVALID_ARGUMENT;
  }
  return Change(device, "power_limit_mw",
                milliwatts == Card::kMostPowerMw ? std::nullopt : std::optional(milliwatts));
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned least_mhz,
                                          unsigned most_mhz) {
  if (least_mhz > most_mhz) return NVML_ERROR_INVALID_ARGUMENT;
  return Change(device, "sm_clock_mhz", most_mhz);
}

nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned least_mhz,
                                             unsigned most_mhz) {
  if (least_mhz > most_mhz) return NVML_ERROR_INVALID_ARGUMENT;
  if (const nvmlReturn_t result = Verify(device); result != NVML_SUCCESS) return result;
  if (device->card->model.capability < 80) return NVML_ERROR_NOT_SUPPORTED;
  return Change(device, "memory_clock_mhz", most_mhz);
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
  return Change(device, "sm_clock_mhz", std::nullopt);
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device) {
  if (const nvmlReturn_t result = Verify(device); result != NVML_SUCCESS) return result;
  if (device->card->model.capability < 80) return NVML_ERROR_NOT_SUPPORTED;
  return Change(device, "memory_clock_mhz", std::nullopt);
}
