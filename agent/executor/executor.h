#pragma once

#include <vector>

#include "agent/executor/prepared_lease.h"

namespace tunefleet::agent {

// Does one kind of job on one device: kernels, or whole programs. What a config does wrong is in
// its Measurement. Methods throw kCancelled after a stop, and other errors for the node's failures.
class Executor {
 public:
  virtual ~Executor() = default;

  // Builds all that the lease needs. It runs on many threads at once, also while another times.
  virtual void BuildAll(PreparedLease& work) = 0;

  // These are for the lease's workload number `index`, which has runnable contenders. The caller
  // holds the device. A final gives one Measurement for each of those, in order.
  [[nodiscard]] virtual v1::Measurement Measure(const PreparedLease& work, int index,
                                                const BeforeRun& before_run) = 0;
  [[nodiscard]] virtual std::vector<v1::Measurement> HoldFinal(const PreparedLease& work, int index,
                                                               const BeforeRun& before_run) = 0;
};

}  // namespace tunefleet::agent
