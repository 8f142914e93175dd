#pragma once

#include "agent/executor/builder.h"
#include "agent/executor/executor.h"

namespace tunefleet::agent {

// Compiles kernels, and verifies and times them in a worker.
class KernelExecutor final : public Executor {
 public:
  KernelExecutor(const Device& device, Builder& builder, DeviceLock& cpu)
      : builder_(builder), cpu_(cpu), worker_(builder.options(), device) {}

  void BuildAll(PreparedLease& work) override;
  v1::Measurement Measure(const PreparedLease& work, int index,
                          const BeforeRun& before_run) override;
  std::vector<v1::Measurement> HoldFinal(const PreparedLease& work, int index,
                                         const BeforeRun& before_run) override;

  void Tidy() { worker_.Tidy(); }

 private:
  void BuildNeighbours(PreparedLease& work, WorkloadConfigs& needed);
  void WithBaseline(const PreparedLease& work, const WorkloadConfigs& needed,
                    const std::function<void(BaselineRecord&)>& use);

  Builder& builder_;
  DeviceLock& cpu_;
  TimingWorker worker_;
};

}  // namespace tunefleet::agent
