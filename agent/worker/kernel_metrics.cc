#include "agent/worker/kernel_metrics.h"

#include <algorithm>

namespace tunefleet::agent {

Metrics KernelMetrics(const std::vector<KernelInfo>& kernels) {
  Metrics metrics;
  const auto record = [&](const char* name, std::optional<std::int64_t> amount) {
    if (amount) metrics[name] = std::max(metrics[name], static_cast<double>(*amount));
  };
  for (const KernelInfo& kernel : kernels) {
    record("registers", kernel.registers);
    record("spill_bytes", kernel.spill_bytes);
    record("shared_bytes", kernel.shared_bytes);
  }
  return metrics;
}

}  // namespace tunefleet::agent
