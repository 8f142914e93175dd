#include "agent/backends/gpu/session.h"

#include <fmt/core.h>

#include <utility>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

// What a kernel can do to its context. The driver then repeats it for as long as the process lives.
// ROCm 6 ends the process instead.
bool IsKernelFault(GpuResult result) {
  return result == kGpuIllegalAddress || result == kGpuLaunchTimeout || result == kGpuAssert ||
         (result >= kCudaHardwareStackError && result <= kGpuLaunchFailed) ||
         result == kCudaTensorMemoryLeak;
}

}  // namespace

void CheckGpuResult(const ModuleApi& driver, GpuResult result, std::string_view doing) {
  if (result == kGpuSuccess) return;
  const std::string cause = driver.describe(result);
  if (IsKernelFault(result)) {
    throw DeviceError(DeviceError::Kind::kPoisoned, "the kernel failed on the GPU with " + cause);
  }
  const std::string message = fmt::format("{} failed with {}", doing, cause);
  // In exclusive-process mode, a card that another process has is "unavailable".
  if (result == kGpuOutOfMemory || result == kCudaDeviceUnavailable) {
    throw NoRoom(DeviceError::Kind::kMachine, message);
  }
  throw MachineFailure(message);
}

GpuSession::GpuSession(std::unique_ptr<GpuCard> card, Device device, const ContextOptions& options)
    : device_(std::move(device)),
      options_(options),
      card_(std::move(card)),
      stream_(*this, Driver().destroy_stream) {
  // Such a stream keeps its order with the copies to and from the host, which name no stream.
  Check(Driver().create_stream(stream_.place(), kGpuDefaultStreamFlags), "creating a stream");
}

void GpuSession::Check(GpuResult result, std::string_view doing) const {
  if (result != kGpuSuccess) CheckGpuResult(Driver(), result, doing);
}

void GpuSession::CheckQueued(GpuResult result, std::string_view doing) const {
  Check(result, doing);
  if (synchronize()) Await(doing);
}

void GpuSession::Await(std::string_view doing) const {
  Check(Driver().await_stream(stream()), doing);
}

}  // namespace tunefleet::agent
