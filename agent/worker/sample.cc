#include "agent/worker/sample.h"

namespace tunefleet::agent {
namespace {

constexpr double kBatchTimeMs = 0.05;  // A step of the timer is 1% of this.
constexpr int kLargestBatch = 32;
constexpr double kBatchCostMs = 20;  // Restoring large buffers can cost far more than a run.

}  // namespace

RunTimes TakeSample(LoadedConfig& config, const std::function<RunTimes()>& run) {
  const int most_runs = config.device().kind == DeviceKind::kGpu ? kLargestBatch : 1;
  RunTimes sample;
  int runs = 0;
  while (runs < most_runs && sample.time_ms < kBatchTimeMs && sample.cost_ms < kBatchCostMs) {
    const RunTimes next = run();
    sample.cost_ms += next.cost_ms;
    if (next.throttled) {
      sample.paused_ms = config.throttle().Pause().count();
      if (runs > 0) break;
      return {next.time_ms, next.cost_ms, /*throttled=*/true, sample.paused_ms};
    }
    sample.time_ms += next.time_ms;
    ++runs;
  }
  sample.time_ms /= runs;
  return sample;
}

}  // namespace tunefleet::agent
