#include "agent/backends/cuda/cuda_launch.h"

#include <fmt/core.h>

#include <cstdint>

#include "agent/backends/checks.h"

namespace tunefleet::agent {
namespace {

// What cuLaunchKernel says of a launch that can never work.
bool IsCudaRefusal(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
         result == CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

}  // namespace

void CudaLaunch::Add(CUfunction function, const Step& step) {
  RequireGeometry(session_.device(), step,
                  AttributeOf(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  ReserveSharedMemory(function, step);
  ReadyStep& ready = steps_.emplace_back(
      ReadyStep{step.entry, function, step.geometry, static_cast<unsigned>(step.shared_bytes)});
  for (const Argument& argument : step.arguments) ready.values.push_back(ValueOf(argument));
  for (std::vector<std::byte>& value : ready.values) ready.addresses.push_back(value.data());
}

int CudaLaunch::AttributeOf(CUfunction function, CUfunction_attribute attribute) const {
  int value = 0;
  session_.Check(session_.Driver().cuFuncGetAttribute(&value, attribute, function),
                 "asking about the kernel");
  return value;
}

// A kernel gets more than 48 KiB only by opting in. The allowance is never lowered, since another
// launch of the same function may count on it.
void CudaLaunch::ReserveSharedMemory(CUfunction function, const Step& step) const {
  constexpr auto kAllowance = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  RequireSharedBytes(session_.device(), step, step.shared_bytes);
  RequireSharedBytes(
      session_.device(), step,
      step.shared_bytes + AttributeOf(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  const auto bytes = static_cast<int>(step.shared_bytes);
  if (bytes <= AttributeOf(function, kAllowance)) return;
  const CUresult result = session_.Driver().cuFuncSetAttribute(function, kAllowance, bytes);
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw Refusal(fmt::format("the card does not give \"{}\" {} bytes of dynamic shared memory",
                              step.entry, bytes));
  }
  session_.Check(result, "allowing the kernel its shared memory");
}

std::vector<std::byte> CudaLaunch::ValueOf(const Argument& argument) {
  if (argument.kind == Argument::Kind::kScalar) return argument.value;
  const std::uint64_t handle =
      argument.kind == Argument::Kind::kTexture
          ? textures_.emplace_back(session_, argument).handle()
          : dynamic_cast<const CudaBuffer&>(*argument.buffer).address() + argument.offset;
  const auto bytes = std::as_bytes(std::span(&handle, 1));
  return {bytes.begin(), bytes.end()};
}

Milliseconds CudaLaunch::Run(const RunOptions& options) {
  for (const CudaTexture& texture : textures_) texture.Refresh();
  if (options.flush_cache) timer_.FlushCache();
  // What was queued before is waited for, so that any failure below is the kernel's.
  session_.Await("preparing the buffers");
  const auto enqueue = [this] {
    for (ReadyStep& step : steps_) Enqueue(step);
  };
  const Milliseconds time = timer_.Time(enqueue, /*held=*/has_run_ && !session_.synchronize());
  has_run_ = true;
  return time;
}

void CudaLaunch::Enqueue(ReadyStep& step) const {
  const auto& [grid, block] = step.geometry;
  const CudaDriverApi& cuda = session_.Driver();
  const CUresult result =
      cuda.cuLaunchKernel(step.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                          step.shared_bytes, session_.stream(), step.addresses.data(), nullptr);
  // The driver sets a kernel's stack aside for all the threads that the card can hold.
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    throw NoRoom(DeviceError::Kind::kRefused,
                 fmt::format("the card has no room for the stack of \"{}\" beside its buffers: {}",
                             step.entry, cuda.Describe(result)));
  }
  if (IsCudaRefusal(result)) {
    throw Refusal(fmt::format("the card cannot launch \"{}\" with blocks of {} x {} x {}: {}",
                              step.entry, block[0], block[1], block[2], cuda.Describe(result)));
  }
  session_.CheckQueued(result, "launching the kernel");
}

}  // namespace tunefleet::agent
