#pragma once

#include <cstddef>
#include <deque>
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
  std::deque<GpuBuffer> copies_;  // Of the tensor maps that are passed by their address.
};

}  // namespace tunefleet::agent
