#pragma once

// What every backend checks before it calls its device, so that all refuse in the same words.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

[[nodiscard]] inline DeviceError Refusal(const std::string& message) {
  return {DeviceError::Kind::kRefused, message};
}

// A refusal of more than the device has. See Measurement.beyond_limits.
class BeyondLimits : public DeviceError {
 public:
  explicit BeyondLimits(const std::string& message) : DeviceError(Kind::kRefused, message) {}
};

[[nodiscard]] inline DeviceError MachineFailure(const std::string& message) {
  return {DeviceError::Kind::kMachine, message};
}

// Whatever keeps a device from opening, such as a missing library, is no config's fault.
[[noreturn]] void FailToOpen(const Device& device, const Error& cause);

// One of DeviceLimitNames(). A limit that the device does not tell excludes nothing.
[[nodiscard]] std::uint64_t LimitOf(const Device& device, const std::string& name);

// OpenCL and HIP tell one cache's size, and on GPUs that is seldom the last level's. So this is at
// least as large as the last level of today's cards, if the memory allows.
[[nodiscard]] std::size_t BytesToFlushUntoldCaches(const Device& device);

// Refuses a buffer that the device can never hold.
void RequireAllocatable(const Device& device, std::size_t bytes);

// Refuses a range that does not lie within the buffer.
void RequireRange(const Buffer& buffer, std::size_t offset, std::size_t bytes);

// What a kernel's pointer to the argument's range holds. It is an Argument::HandleOf.
[[nodiscard]] std::vector<std::byte> PointerBytes(const Argument& argument);

// The kernel that `step` names. Refuses arguments that do not fit it or their buffers.
[[nodiscard]] const KernelInfo& RequireKernelFor(const Step& step,
                                                 const std::vector<KernelInfo>& kernels);

// Why `bytes` cannot be copied to a variable of `room` bytes, which they must fill if `is_whole`.
[[nodiscard]] std::optional<std::string> FindSymbolMismatch(const std::string& name,
                                                            std::size_t room, std::size_t bytes,
                                                            bool is_whole);

// Refuses a shape that is empty, or beyond the device's limits or the kernel's own.
void RequireGeometry(const Device& device, const Step& step, std::uint64_t kernel_max_threads);

// Refuses more shared (OpenCL: local) memory than one block can have.
void RequireSharedBytes(const Device& device, const Step& step, std::uint64_t bytes);

}  // namespace tunefleet::agent
