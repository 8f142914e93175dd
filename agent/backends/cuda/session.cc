#include "agent/backends/cuda/session.h"

#include <fmt/core.h>

#include <utility>

#include "agent/backends/checks.h"
#include "platform/device/cuda/cards.h"

namespace tunefleet::agent {
namespace {

// What a kernel can do to its context. The driver then repeats it for as long as the process lives.
bool IsKernelFault(CUresult result) {
  constexpr int kTensorMemoryLeak = 721;  // Not in the headers before CUDA 12.8.
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
      return true;
    default:
      return static_cast<int>(result) == kTensorMemoryLeak;
  }
}

void CheckCuda(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  const std::string cause = CudaDriver().Describe(result);
  if (IsKernelFault(result)) {
    throw DeviceError(DeviceError::Kind::kPoisoned, "the kernel failed on the GPU with " + cause);
  }
  const std::string message = fmt::format("{} failed with {}", doing, cause);
  // In exclusive-process mode, a card that another process has is "unavailable".
  if (result == CUDA_ERROR_OUT_OF_MEMORY || result == CUDA_ERROR_DEVICE_UNAVAILABLE) {
    throw NoRoom(DeviceError::Kind::kMachine, message);
  }
  throw MachineFailure(message);
}

}  // namespace

CudaSession::PrimaryContext::PrimaryContext(const Device& device) : card(CudaCardOf(device)) {
  CheckCuda(CudaDriver().cuDevicePrimaryCtxRetain(&handle, card), "creating a context");
}

CudaSession::PrimaryContext::~PrimaryContext() {
  CudaDriver().cuCtxSetCurrent(nullptr);
  CudaDriver().cuDevicePrimaryCtxRelease(card);
}

CudaSession::CudaSession(Device device, const ContextOptions& options)
    : device_(std::move(device)),
      options_(options),
      context_(device_),
      stream_(*this, CudaDriver().cuStreamDestroy) {
  // Such a stream keeps its order with the copies to and from the host, which name no stream.
  Check(Driver().cuStreamCreate(stream_.place(), CU_STREAM_DEFAULT), "creating a stream");
}

const CudaDriverApi& CudaSession::Driver() const {
  CudaDriver().cuCtxSetCurrent(context_.handle);  // If this fails, so does the call that follows.
  return CudaDriver();
}

void CudaSession::Check(CUresult result, std::string_view doing) const { CheckCuda(result, doing); }

void CudaSession::CheckQueued(CUresult result, std::string_view doing) const {
  Check(result, doing);
  if (synchronize()) Await(doing);
}

void CudaSession::Await(std::string_view doing) const {
  Check(Driver().cuStreamSynchronize(stream()), doing);
}

}  // namespace tunefleet::agent
