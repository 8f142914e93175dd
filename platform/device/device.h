#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/language/language.h"

namespace tunefleet {

enum class DeviceKind { kGpu, kCpu };

// One device as one toolkit sees it. A card that both CUDA and OpenCL drive is two Devices with one
// `uuid`, and so is the CPU with two compilers. `name` and `toolkit` together make the target.
struct Device {
  [[nodiscard]] bool is_host() const { return backend == kHostBackend; }

  std::string backend;  // One of BackendNames().
  DeviceKind kind = DeviceKind::kCpu;
  std::string vendor;  // "nvidia", "amd", "intel", or the vendor's own words in lower case.
  int index = 0;       // Among its backend's devices, for processes with the same environment.

  // The model and what changes speed under one model name, the same on every run:
  // "NVIDIA A100-SXM4-40GB (108 SMs, 5120-bit, ECC)".
  std::string name;
  std::string architecture;  // "sm_80", "gfx90a", "x86_64".
  std::string toolkit;       // "nvrtc 13.0", "gcc 12.2.0", "pocl 3.1".
  std::string driver;        // The exact version; the C library's for host code.

  // Names the physical device, and is safe in a file name: "GPU-8f6c...". Every Device that is
  // this machine's CPU has the same one.
  std::string uuid;

  std::vector<std::string> languages;  // Of LanguageNames().

  // Host code only: the values of a job's `compiler` that choose this Device ("gcc", "g++").
  std::vector<std::string> compilers;

  // An integer for each of DeviceLimitNames(). Expressions see them as `device.NAME`.
  Values limits;

  friend bool operator==(const Device&, const Device&) = default;
};

// A backend that has no device here.
struct MissingBackend {
  std::string backend;
  std::string reason;  // "libcuda.so.1 cannot be loaded: ..."
  std::string remedy;  // What to install or change.
};

struct Discovery {
  // In order of preference: NVIDIA GPUs (CUDA before OpenCL), AMD GPUs, other GPUs, the CPU.
  std::vector<Device> devices;
  std::vector<MissingBackend> missing;
};

// Narrows discovery, so that no other vendor library is loaded. Empty means any.
struct DeviceFilter {
  std::string backend{};
  std::string language{};

  // An application was compiled elsewhere, and is in a hurry. So it also gets the cards that
  // nothing here compiles for, and of the host's compilers only the first.
  bool for_lookups = false;
};

// Finds this machine's devices, as far as CUDA_VISIBLE_DEVICES and its like show them. It creates
// no context and does not throw when a library is missing or broken. Thread-safe. The vendor
// libraries stay loaded and may start threads, so a child process must exec before it uses them.
[[nodiscard]] Discovery DiscoverDevices(const DeviceFilter& filter = {});

// The device that DiscoverDevices gave this `backend` and `index`. Throws Error (kNotFound) with
// the reason if it is not there.
[[nodiscard]] Device FindDevice(std::string_view backend, int index);

// A device that need not exist, for compiling without a GPU or driver. It has the limits that every
// card of `architecture` ("sm_90") shares. `compiler` is a job's choice. Throws Error unless the
// language has a default_architecture, and its compiler is here and knows this one.
[[nodiscard]] Device DeviceForArchitecture(std::string_view language, std::string_view architecture,
                                           std::string_view compiler = {});

// Whether `device` builds `language` with `compiler`, a job's choice that may be empty.
[[nodiscard]] bool CanCompile(const Device& device, std::string_view language,
                              std::string_view compiler = {});

// The keys of Device::limits: max_threads (in a block), max_block_x/y/z, max_grid_x/y/z (in
// blocks), max_shared_bytes (for a block, opting in where that is needed), max_constant_bytes,
// max_registers (for a block), max_threads_per_unit, max_cluster_blocks (1 without clusters),
// max_cooperative_blocks (0 without such launches), compute_units, warp_size, memory_bytes,
// max_buffer_bytes, l2_bytes and compute_capability (80 for sm_80; 0 if not NVIDIA's). Any other
// maximum that a device does not have, or does not tell, is 2**31 - 1.
[[nodiscard]] std::span<const std::string> DeviceLimitNames();

}  // namespace tunefleet
