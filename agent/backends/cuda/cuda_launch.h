#pragma once

#include <cstddef>
#include <deque>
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

  void Add(CUfunction function, const Step& step);

  Milliseconds Run(const RunOptions& options) override;

 private:
  struct ReadyStep {
    std::string entry;
    CUfunction function;
    Geometry geometry;
    unsigned shared_bytes;
    std::vector<std::vector<std::byte>> values{};
    std::vector<void*> addresses{};  // Of the values.
  };

  [[nodiscard]] int AttributeOf(CUfunction function, CUfunction_attribute attribute) const;
  void ReserveSharedMemory(CUfunction function, const Step& step) const;
  [[nodiscard]] std::vector<std::byte> ValueOf(const Argument& argument);
  void Enqueue(ReadyStep& step) const;

  const CudaSession& session_;
  CudaTimer& timer_;
  std::deque<CudaTexture> textures_;
  std::deque<ReadyStep> steps_;
  bool has_run_ = false;
};

}  // namespace tunefleet::agent
