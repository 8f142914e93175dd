#pragma once

// The HIP runtime, declared here so that building needs no ROCm. tests/doubles/hip/declarations.cc
// holds all of this to HIP's own headers.

#include <array>
#include <cstddef>

#include "platform/device/device.h"
#include "platform/device/module_api.h"

// Those beside ModuleApi's, as F(our name, HIP's).
// clang-format off
#define TUNEFLEET_HIP_FUNCTIONS(F)                                                                 \
  F(error_name, hipGetErrorName) F(error_text, hipGetErrorString)                                  \
  F(get_version, hipRuntimeGetVersion) F(count_cards, hipGetDeviceCount)                           \
  F(choose_card, hipSetDevice) F(get_properties, hipGetDevicePropertiesR0000)                      \
  F(get_bus_address, hipDeviceGetPCIBusId) F(elapsed_ms, hipEventElapsedTime)                       \
  F(launch_cooperative, hipModuleLaunchCooperativeKernel)
// clang-format on

namespace tunefleet {

inline constexpr GpuResult kHipNoDevice = 100;

inline constexpr unsigned kHipHostMallocMapped = 0x2;
inline constexpr unsigned kHipHostMallocCoherent = 0x40000000;
inline constexpr unsigned kHipEventDisableSystemFence = 0x20000000;

// hipDeviceProp_tR0000: the first layout, which later releases keep under that name.
struct HipProperties {
  std::array<char, 256> name;
  std::size_t memory_bytes;
  std::size_t shared_bytes;
  int registers;
  int warp_size;
  int max_threads;
  std::array<int, 3> max_block;
  std::array<int, 3> max_grid;
  std::array<int, 3> unread_1;
  std::size_t constant_bytes;
  std::array<int, 2> unread_2;
  int compute_units;
  int l2_bytes;
  int max_threads_per_unit;
  std::array<int, 12> unread_3;
  std::array<char, 256> target;  // "gfx90a:sramecc+:xnack-".
  int unread_4;
  int has_cooperative_launch;
  std::array<int, 20> unread_5;
  int has_ecc;
  std::array<int, 12> unread_6;
};

struct HipRuntimeApi : ModuleApi {
  const char* (*error_name)(GpuResult) = nullptr;
  const char* (*error_text)(GpuResult) = nullptr;
  GpuResult (*get_version)(int*) = nullptr;
  GpuResult (*count_cards)(int*) = nullptr;
  GpuResult (*choose_card)(int) = nullptr;  // For this thread's later calls.
  GpuResult (*get_properties)(HipProperties*, int) = nullptr;
  GpuResult (*get_bus_address)(char*, int, int) = nullptr;
  GpuResult (*launch_cooperative)(GpuFunction, unsigned, unsigned, unsigned, unsigned, unsigned,
                                  unsigned, unsigned, GpuStream, void**) = nullptr;
};

// Loads the runtime on first use, which its first call starts. Throws Error. Thread-safe.
[[nodiscard]] const HipRuntimeApi& HipRuntime();

// The runtime's number for the card with the device's uuid. Throws Error (kNotFound) if this
// process is not shown it.
[[nodiscard]] int HipCardOf(const Device& device);

}  // namespace tunefleet
