#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/command/program.h"
#include "agent/pipeline/assignment.h"
#include "agent/pipeline/shared_work.h"
#include "agent/runner/timing_worker.h"

namespace tunefleet::agent {

// Times whole programs on one device, as TimingWorker times kernels. A run that reports several
// workloads serves them all, also across leases. The caller holds the device. Not thread-safe.
class ProgramTimer {
 public:
  ProgramTimer(const Device& device, const std::vector<Device>& all_devices,
               Confinement confinement);

  [[nodiscard]] v1::Measurement Measure(const Assignment& work, const Lineup& lineup,
                                        const BeforeRun& before_run);

  // For workload number `index`. The programs run in turn, and each run gives one sample.
  [[nodiscard]] std::vector<v1::Measurement> HoldFinal(const Assignment& work, int index,
                                                       const std::vector<const Variant*>& runners,
                                                       const BeforeRun& before_run);

  void Tidy() { runs_.Tidy(); }

 private:
  // What a run is for. Runs are shared only between requests with the same `occasion`.
  struct Request {
    const Assignment& work;
    const BeforeRun& before_run;
    std::string occasion{};
    std::chrono::nanoseconds baseline_wall_time{};  // 0 if it is not known.

    // The run whose outputs the others' are compared with, if any, and what tells it from others.
    std::shared_ptr<const ProgramRun> baseline{};
    std::string baseline_key{};
    std::string baseline_name = "the baseline";
  };

  // Has `request` compare outputs with those of `run`, if the job verifies against its baseline.
  static void CompareWith(std::shared_ptr<const ProgramRun> run, const Variant& baseline,
                          Request& request);

  [[nodiscard]] v1::Measurement MeasureAsBaseline(Request request, const Variant& candidate);

  [[nodiscard]] std::shared_ptr<const ProgramRun> RunOnce(const Request& request,
                                                          const Variant& variant);

  const std::map<std::string, std::string> environment_;
  const Confinement confinement_;
  SharedWork<ProgramRun> runs_;
  std::uint64_t finals_ = 0;
};

}  // namespace tunefleet::agent
