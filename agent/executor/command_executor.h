#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/executor/builder.h"
#include "agent/executor/executor.h"

namespace tunefleet::agent {

// Builds and runs whole programs. A run that reports several workloads serves them all, also across
// leases. In a final the programs run in turn, and each run gives one sample.
class CommandExecutor final : public Executor {
 public:
  CommandExecutor(const Device& device, const std::vector<Device>& all_devices, Builder& builder);

  void BuildAll(PreparedLease& work) override;
  v1::Measurement Measure(const PreparedLease& work, int index,
                          const BeforeRun& before_run) override;
  std::vector<v1::Measurement> HoldFinal(const PreparedLease& work, int index,
                                         const BeforeRun& before_run) override;

 private:
  Builder& builder_;
  const std::map<std::string, std::string> environment_;
  std::uint64_t finals_ = 0;
};

}  // namespace tunefleet::agent
