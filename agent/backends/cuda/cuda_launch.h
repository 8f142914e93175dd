#pragma once

#include <cstddef>
#include <deque>
#include <utility>
#include <vector>

#include "agent/backends/cuda/texture.h"
#include "agent/backends/gpu/buffer.h"
#include "agent/backends/gpu/launch.h"

namespace tunefleet::agent {

// Adds what only CUDA has: textures, tensor maps, clusters, and the opt-in for shared memory.
class CudaLaunch final : public GpuLaunch {
 public:
  using GpuLaunch::GpuLaunch;

  Milliseconds Run(const RunOptions& options) override;

 private:
  // A tensor map that is passed by its address, where the kernel may change it.
  struct MapCopy {
    MapCopy(const GpuSession& session, std::vector<std::byte> map)
        : buffer(session, map.size()), bytes(std::move(map)) {}

    GpuBuffer buffer;
    std::vector<std::byte> bytes;
  };

  void Configure(const Step& step, ReadyStep& ready) override;
  std::vector<std::byte> ValueOf(const Argument& argument,
                                 const KernelParameter& parameter) override;
  GpuResult LaunchSpecial(ReadyStep& step) const override;

  [[nodiscard]] int CudaAttributeOf(CUfunction function, CUfunction_attribute attribute) const;
  void ReserveSharedMemory(const ReadyStep& step) const;
  void FormClusters(const Step& step, ReadyStep& ready) const;
  [[nodiscard]] std::vector<std::byte> HandleOf(const Argument& argument);

  // It refers to `attributes`, to which it adds the step's clusters.
  [[nodiscard]] CUlaunchConfig ConfigOf(const ReadyStep& step,
                                        std::vector<CUlaunchAttribute>& attributes) const;

  std::deque<CudaTexture> textures_;
  std::deque<MapCopy> copies_;
};

}  // namespace tunefleet::agent
