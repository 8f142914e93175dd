#include "agent/backends/cuda/cuda_launch.h"

#include <fmt/format.h>

#include <cstdint>
#include <utility>

#include "agent/backends/checks.h"
#include "agent/backends/cuda/tensor_map.h"

namespace tunefleet::agent {
namespace {

constexpr std::uint64_t kPortableClusterBlocks = 8;

std::string ExtentsText(const Dim3& extents) {
  return fmt::format("{}", fmt::join(extents, " x "));
}

}  // namespace

void CudaLaunch::Configure(const Step& step, ReadyStep& ready) {
  ReserveSharedMemory(ready);
  FormClusters(step, ready);
}

int CudaLaunch::CudaAttributeOf(CUfunction function, CUfunction_attribute attribute) const {
  return AttributeOf(function, static_cast<GpuFunctionAttribute>(attribute));
}

// A kernel gets more than 48 KiB only by opting in. The allowance is never lowered, since another
// launch of the same function may count on it.
void CudaLaunch::ReserveSharedMemory(const ReadyStep& step) const {
  constexpr auto kAllowance = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  const auto bytes = static_cast<int>(step.shared_bytes);
  if (bytes <= CudaAttributeOf(step.function, kAllowance)) return;
  const CUresult result =
      CudaDriverFor(session()).cuFuncSetAttribute(step.function, kAllowance, bytes);
  if (result == CUDA_ERROR_INVALID_VALUE) {
    throw BeyondLimits(fmt::format(
        "the card does not give \"{}\" {} bytes of dynamic shared memory", step.entry, bytes));
  }
  session().Check(result, "allowing the kernel its shared memory");
}

CUlaunchConfig CudaLaunch::ConfigOf(const ReadyStep& step,
                                    std::vector<CUlaunchAttribute>& attributes) const {
  const auto narrow = [](std::uint64_t extent) { return static_cast<unsigned>(extent); };
  if (step.cluster) {
    const auto& [x, y, z] = *step.cluster;
    attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes.back().value.clusterDim = {narrow(x), narrow(y), narrow(z)};
  }
  if (step.cluster && step.spreads_clusters) {
    attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
    attributes.back().value.clusterSchedulingPolicyPreference = CU_CLUSTER_SCHEDULING_POLICY_SPREAD;
  }
  const auto& [grid, block] = step.geometry;
  return {narrow(grid[0]),   narrow(grid[1]),          narrow(grid[2]),   narrow(block[0]),
          narrow(block[1]),  narrow(block[2]),         step.shared_bytes, session().stream(),
          attributes.data(), narrow(attributes.size())};
}

void CudaLaunch::FormClusters(const Step& step, ReadyStep& ready) const {
  const std::uint64_t limit = LimitOf(session().device(), "max_cluster_blocks");
  Dim3 declared{};
  if (limit > 1) {
    declared[0] = CudaAttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
    declared[1] = CudaAttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    declared[2] = CudaAttributeOf(ready.function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  }
  const Dim3 cluster = step.cluster.value_or(declared);
  const auto refuse = [&](const std::string& cause) {
    throw Refusal(fmt::format("\"{}\" cannot have clusters of {} blocks: {}", step.entry,
                              ExtentsText(cluster), cause));
  };
  if (VolumeOf(cluster) == 0) {
    if (limit == 1 ||
        CudaAttributeOf(ready.function, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) == 0) {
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

  const CudaDriverApi& cuda = CudaDriverFor(session());
  ready.cluster = cluster;
  ready.spreads_clusters = step.spreads_clusters;
  if (VolumeOf(cluster) > kPortableClusterBlocks) {
    session().Check(cuda.cuFuncSetAttribute(ready.function,
                                            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                    "allowing the kernel its clusters");
  }
  std::vector<CUlaunchAttribute> attributes;
  const CUlaunchConfig config = ConfigOf(ready, attributes);
  int at_once = 0;
  const CUresult result = cuda.cuOccupancyMaxActiveClusters(&at_once, ready.function, &config);
  if (!IsLaunchRefusal(result)) session().Check(result, "asking about clusters");
  if (at_once == 0) refuse("the card has no room for one, given the kernel's resources and bounds");
}

std::vector<std::byte> CudaLaunch::HandleOf(const Argument& argument) {
  if (argument.kind == Argument::Kind::kTensorMap) return EncodeTensorMap(session(), argument);
  if (argument.kind != Argument::Kind::kTexture) return PointerBytes(argument);
  const CUtexObject handle = textures_.emplace_back(session(), argument).handle();
  const auto bytes = std::as_bytes(std::span(&handle, 1));
  return {bytes.begin(), bytes.end()};
}

std::vector<std::byte> CudaLaunch::ValueOf(const Argument& argument,
                                           const KernelParameter& parameter) {
  std::vector<std::byte> value =
      argument.Packed([this](const Argument& part) { return HandleOf(part); });
  if (argument.kind != Argument::Kind::kTensorMap ||
      parameter.kind != KernelParameter::Kind::kTensorMapPointer) {
    return value;
  }
  return PointerBytes({.buffer = &copies_.emplace_back(session(), std::move(value)).buffer});
}

Milliseconds CudaLaunch::Run(const RunOptions& options) {
  for (const CudaTexture& texture : textures_) texture.Refresh();
  for (MapCopy& copy : copies_) copy.buffer.Write(0, copy.bytes);
  return GpuLaunch::Run(options);
}

GpuResult CudaLaunch::LaunchSpecial(ReadyStep& step) const {
  std::vector<CUlaunchAttribute> attributes;
  if (step.cooperative) {
    attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes.back().value.cooperative = 1;
  }
  const CUlaunchConfig config = ConfigOf(step, attributes);
  return CudaDriver().cuLaunchKernelEx(&config, step.function, step.addresses.data(), nullptr);
}

}  // namespace tunefleet::agent
