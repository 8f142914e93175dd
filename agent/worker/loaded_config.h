#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/worker/device_resources.h"
#include "agent/worker/kernel_metrics.h"
#include "agent/worker/open_job.h"
#include "agent/worker/protocol/worker.pb.h"
#include "agent/worker/throttle_watch.h"

namespace tunefleet::agent {

struct RunTimes {
  double time_ms = 0;  // By the timer. Plausible.
  double cost_ms = 0;  // By the clock, with the restoring and comparing of buffers.
  bool throttled = false;
  double paused_ms = 0;  // Afterwards, for the device to cool. It is no part of the cost.
};

// A config that is loaded and ready to run. Every method throws Failure or DeviceError when the
// config fails. Its first run must be compared or recorded. Guard zones and inputs are for
// DeviceResources to check.
class LoadedConfig {
 public:
  LoadedConfig(DeviceResources& resources, std::shared_ptr<const OpenJob> job,
               const worker::ConfigSpec& spec);

  [[nodiscard]] RunTimes Run();

  // With fresh poison before it, and a comparison of its outputs after it.
  [[nodiscard]] RunTimes RunCompared();

  // As many compared runs as it takes, whose times are of no account.
  void Verify();

  // Compares the outputs as its last run left them.
  void Compare();

  // About how long that takes. It follows from sizes, so it is the same on every run.
  [[nodiscard]] double compare_ms() const;

  [[nodiscard]] std::uint64_t buffer_bytes() const;  // Of all its arguments.

  // Makes its outputs the right ones, in one run or two. Their times have yet to be Accepted. A
  // baseline is first verified in the outputs that have another answer.
  [[nodiscard]] std::vector<RunTimes> Record();

  // Throws if the timer gave what cannot be a time.
  static RunTimes Accept(const RunTimes& run);

  // True while its compared runs leave a doubt that one more would settle.
  [[nodiscard]] bool NeedsAnotherCheck() const;

  // The kernel's resources, how much the baseline leaves unwritten, and the sensors' readings if
  // the job needs them. For those it runs for a while.
  [[nodiscard]] Metrics TakeMetrics();

  // See Measurement.unverified. It must have been compared or recorded.
  [[nodiscard]] std::string WhyUnverified() const;

  // Of the outputs that the baseline leaves unwritten: how many elements.
  [[nodiscard]] Metrics UnwrittenMetrics() const;

  // Of the quickest launch so far, by the clock.
  [[nodiscard]] double launch_ms() const { return launch_ms_; }

  [[nodiscard]] std::uint64_t runs() const { return runs_; }
  [[nodiscard]] const Device& device() const { return resources_.device(); }
  [[nodiscard]] ThrottleWatch& throttle() { return throttle_; }

 private:
  // What buffers without contents of their own hold before a run. kOwnData is as kPoison, and puts
  // the job's own data into the others.
  enum class Start : std::uint8_t { kAsTheyAre, kPoison, kProbe, kOwnData };

  void Prepare();
  void WithRoom(const std::function<void()>& attempt);
  [[nodiscard]] RunTimes Execute(Start from);
  void CompareUntilSure();
  void CompareOutputs(bool against_baseline);
  void FindRightOutputs(bool baseline_recorded);

  DeviceResources& resources_;
  std::shared_ptr<const OpenJob> job_;
  ResolvedConfig config_;
  std::vector<ResolvedArgument> own_arguments_;  // For Start::kOwnData.
  worker::ConfigSpec given_;
  RunOptions options_;
  ThrottleWatch throttle_;

  // The first two have one for each argument.
  std::vector<std::shared_ptr<GuardedBuffer>> buffers_;
  std::vector<std::shared_ptr<const RightOutput>> right_outputs_;
  std::shared_ptr<Program> program_;
  std::vector<std::unique_ptr<Buffer>> scratch_;  // What a JIT asks for.
  std::unique_ptr<Launch> launch_;

  std::uint64_t runs_ = 0;
  std::uint64_t checks_ = 0;
  double launch_ms_ = 0;
};

}  // namespace tunefleet::agent
