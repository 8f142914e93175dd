#include "agent/backends/cuda/cuda_launch.h"

#include <fmt/format.h>

#include <cstdint>

#include "agent/backends/checks.h"
#include "agent/backends/cuda/tensor_map.h"

namespace tunefleet::agent {
namespace {

constexpr std::uint64_t kPortableClusterBlocks = 8;

std::uint64_t VolumeOf(const Dim3& extents) { return extents[0] * extents[1] * extents[2]; }

std::string ExtentsText(const Dim3& extents) {
  return fmt::format("{}", fmt::join(extents, " x "));
}

// What cuLaunchKernel says of a launch that can never work.
bool IsCudaRefusal(CUresult result) {
  return result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
         result == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
         result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

}  // namespace

void CudaLaunch::Add(CUfunction function, const KernelInfo& kernel, const Step& step) {
  RequireGeometry(session_.device(), step,
                  AttributeOf(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  ReserveSharedMemory(function, step);
  ReadyStep& ready = steps_.emplace_back(
      ReadyStep{step.entry, function, step.geometry, static_cast<unsigned>(step.shared_bytes)});
  FormClusters(step, ready);
  if (step.cooperative) MakeCooperative(ready);
  for (std::size_t i = 0; i < step.arguments.size(); ++i) {
    const Argument& argument = step.arguments[i];
    ready.values.push_back(
        argument.Packed([this](const Argument& part) { return HandleOf(part); }));
    if (argument.kind == Argument::Kind::kTensorMap && kernel.parameters &&
        kernel.parameters->at(i).kind == KernelParameter::Kind::kTensorMapPointer) {
      ready.values.back() = AddressOfCopy(ready.values.back());
    }
  }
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

CUlaunchConfig CudaLaunch::ConfigOf(ReadyStep& step) const {
  const auto& [grid, block] = step.geometry;
  const auto narrow = [](std::uint64_t extent) { return static_cast<unsigned>(extent); };
  return {narrow(grid[0]),        narrow(grid[1]),
          narrow(grid[2]),        narrow(block[0]),
          narrow(block[1]),       narrow(block[2]),
          step.shared_bytes,      session_.stream(),
          step.attributes.data(), narrow(step.attributes.size())};
}

void CudaLaunch::FormClusters(const Step& step, ReadyStep& ready) const {
  const std::uint64_t limit = LimitOf(session_.device(), "max_cluster_blocks");
  Dim3 declared{};
  if (limit > 1) {
    declared[0] = AttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    declared[1] = AttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    declared[2] = AttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  }
  const Dim3 cluster = step.cluster.value_or(declared);
  const auto refuse = [&](const std::string& cause) {
    throw Refusal(fmt::format("\"{}\" cannot have clusters of {} blocks: {}", step.entry,
                              ExtentsText(cluster), cause));
  };
  if (VolumeOf(cluster) == 0) {
    if (limit == 1 ||
        AttributeOf(ready.function, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) == 0) {
      return;
    }
    throw Refusal(fmt::format("\"{}\" needs a `cluster` in its launch", step.entry));
  }
  if (VolumeOf(declared) != 0 && cluster != declared)
    refuse("it declares " + ExtentsText(declared));
  for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
    if (step.geometry.grid[axis] % cluster[axis] == 0) continue;
    refuse("they do not divide the grid of " + ExtentsText(step.geometry.grid));
  }
  if (VolumeOf(cluster) > limit) {
    refuse(fmt::format("the device's limit is {} (device.max_cluster_blocks)", limit));
  }
  if (limit == 1) return;

  const CudaDriverApi& cuda = session_.Driver();
  CUlaunchAttribute& attribute = ready.attributes.emplace_back();
  attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  attribute.value.clusterDim = {static_cast<unsigned>(cluster[0]),
                                static_cast<unsigned>(cluster[1]),
                                static_cast<unsigned>(cluster[2])};
  if (VolumeOf(cluster) > kPortableClusterBlocks) {
    session_.Check(cuda.cuFuncSetAttribute(ready.function,
                                           CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                   "allowing the kernel its clusters");
  }
  const CUlaunchConfig config = ConfigOf(ready);
  int at_once = 0;
  const CUresult result = cuda.cuOccupancyMaxActiveClusters(&at_once, ready.function, &config);
  if (!IsCudaRefusal(result)) session_.Check(result, "asking about clusters");
  if (at_once == 0) refuse("the card has no room for one, given the kernel's resources and bounds");
}

void CudaLaunch::MakeCooperative(ReadyStep& ready) const {
  const Device& device = session_.device();
  int on_a_unit = 0;
  session_.Check(session_.Driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                     &on_a_unit, ready.function, static_cast<int>(VolumeOf(ready.geometry.block)),
                     ready.shared_bytes),
                 "asking about the kernel");
  const bool is_supported = device.limits.at("max_cooperative_blocks") != Value(std::int64_t{0});
  const std::uint64_t most = is_supported ? on_a_unit * LimitOf(device, "compute_units") : 0;
  if (VolumeOf(ready.geometry.grid) > most) {
    throw Refusal(fmt::format(
        "a cooperative launch of {} blocks is over the {} of \"{}\" that the card can run at once",
        VolumeOf(ready.geometry.grid), most, ready.entry));
  }
  CUlaunchAttribute& attribute = ready.attributes.emplace_back();
  attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attribute.value.cooperative = 1;
}

std::vector<std::byte> CudaLaunch::HandleOf(const Argument& argument) {
  if (argument.kind == Argument::Kind::kTensorMap) return EncodeTensorMap(session_, argument);
  if (argument.kind != Argument::Kind::kTexture) return PointerBytes(argument);
  const CUtexObject handle = textures_.emplace_back(session_, argument).handle();
  const auto bytes = std::as_bytes(std::span(&handle, 1));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> CudaLaunch::AddressOfCopy(std::span<const std::byte> value) {
  CudaBuffer& copy = copies_.emplace_back(session_, value.size());
  copy.Write(0, value);
  return PointerBytes({.buffer = &copy});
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
  const CUlaunchConfig config = ConfigOf(step);
  const CUresult result =
      step.attributes.empty()
          ? cuda.cuLaunchKernel(step.function, grid[0], grid[1], grid[2], block[0], block[1],
                                block[2], step.shared_bytes, session_.stream(),
                                step.addresses.data(), nullptr)
          : cuda.cuLaunchKernelEx(&config, step.function, step.addresses.data(), nullptr);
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
