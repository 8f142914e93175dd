#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/command/program.h"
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
  // What a run is for. Runs are shared only between requests with the same `occasion`.
  struct Request {
    const PreparedLease& work;
    const BeforeRun& before_run;
    std::string occasion{};
    std::chrono::nanoseconds baseline_wall_time{};  // 0 if it is not known.

    // The run whose outputs the others' are compared with, if any, and what tells it from others.
    std::shared_ptr<const ProgramRun> baseline{};
    std::string baseline_key{};
    std::string baseline_name = "the baseline";
  };

  // Has `request` compare outputs with those of `run`, if the job verifies against its baseline.
  static void CompareWith(std::shared_ptr<const ProgramRun> run, const PreparedConfig& baseline,
                          Request& request);

  [[nodiscard]] v1::Measurement MeasureAsBaseline(Request request, const PreparedConfig& candidate);

  [[nodiscard]] std::shared_ptr<const ProgramRun> RunOnce(const Request& request,
                                                          const PreparedConfig& prepared);

  Builder& builder_;
  const Confinement& confinement_;
  const std::map<std::string, std::string> environment_;
  std::uint64_t finals_ = 0;
};

}  // namespace tunefleet::agent
