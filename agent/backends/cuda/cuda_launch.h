#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "agent/backends/backend.h"
#include "agent/backends/cuda/cuda_memory.h"
#include "agent/backends/cuda/cuda_timer.h"
#include "agent/backends/cuda/session.h"

namespace tunefleet::agent {

// Steps with their arguments laid out as cuLaunchKernel takes them.
class CudaLaunch final : public Launch {
 public:
  CudaLaunch(const CudaSession& session, CudaTimer& timer) : session_(session), timer_(timer) {}

  void Add(CUfunction function, const KernelInfo& kernel, const Step& step);

  Milliseconds Run(const RunOptions& options) override;

 private:
  struct ReadyStep {
    std::string entry;
    CUfunction function;
    Geometry geometry;
    unsigned shared_bytes;
    std::vector<CUlaunchAttribute> attributes{};
    std::vector<std::vector<std::byte>> values{};
    std::vector<void*> addresses{};  // Of the values.
  };

  [[nodiscard]] int AttributeOf(CUfunction function, CUfunction_attribute attribute) const;
  void ReserveSharedMemory(CUfunction function, const Step& step) const;
  [[nodiscard]] CUlaunchConfig ConfigOf(ReadyStep& step) const;
  void FormClusters(const Step& step, ReadyStep& ready) const;
  void MakeCooperative(ReadyStep& ready) const;
  [[nodiscard]] std::vector<std::byte> HandleOf(const Argument& argument);
  [[nodiscard]] std::vector<std::byte> AddressOfCopy(std::span<const std::byte> value);
  void Enqueue(ReadyStep& step) const;

  const CudaSession& session_;
  CudaTimer& timer_;
  std::deque<CudaTexture> textures_;
  std::deque<CudaBuffer> copies_;
  std::deque<ReadyStep> steps_;
  bool has_run_ = false;
};

}  // namespace tunefleet::agent
