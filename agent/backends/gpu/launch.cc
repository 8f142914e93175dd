#include "agent/backends/gpu/launch.h"

#include <fmt/core.h>

#include "agent/backends/checks.h"

namespace tunefleet::agent {

bool IsLaunchRefusal(GpuResult result) {
  return result == kGpuInvalidValue || result == kGpuLaunchOutOfResources ||
         result == kGpuCooperativeLaunchTooLarge || result == kCudaInvalidClusterSize ||
         result == kHipInvalidConfiguration;
}

void GpuLaunch::Add(GpuFunction function, const KernelInfo& kernel, const Step& step) {
  const Device& device = session_.device();
  RequireGeometry(device, step, AttributeOf(function, GpuFunctionAttribute::kMaxThreads));
  RequireSharedBytes(device, step, step.shared_bytes);
  RequireSharedBytes(
      device, step,
      step.shared_bytes + AttributeOf(function, GpuFunctionAttribute::kStaticSharedBytes));
  ReadyStep& ready =
      steps_.emplace_back(ReadyStep{step.entry, function, step.geometry,
                                    static_cast<unsigned>(step.shared_bytes), step.cooperative});
  Configure(step, ready);
  if (step.cooperative) RequireAllBlocksAtOnce(ready);
  for (std::size_t i = 0; i < step.arguments.size(); ++i) {
    ready.values.push_back(ValueOf(
        step.arguments[i], kernel.parameters ? kernel.parameters->at(i) : KernelParameter()));
  }
  for (std::vector<std::byte>& value : ready.values) ready.addresses.push_back(value.data());
}

int GpuLaunch::AttributeOf(GpuFunction function, GpuFunctionAttribute attribute) const {
  int value = 0;
  session_.Check(session_.Driver().get_attribute(&value, attribute, function),
                 "asking about the kernel");
  return value;
}

void GpuLaunch::RequireAllBlocksAtOnce(const ReadyStep& step) const {
  const Device& device = session_.device();
  int on_a_unit = 0;
  session_.Check(session_.Driver().count_resident_blocks(
                     &on_a_unit, step.function, static_cast<int>(VolumeOf(step.geometry.block)),
                     step.shared_bytes),
                 "asking about the kernel");
  const bool is_supported = device.limits.at("max_cooperative_blocks") != Value(std::int64_t{0});
  const std::uint64_t most = is_supported ? on_a_unit * LimitOf(device, "compute_units") : 0;
  if (VolumeOf(step.geometry.grid) > most) {
    throw BeyondLimits(fmt::format(
        "a cooperative launch of {} blocks is over the {} of \"{}\" that the card can run at once",
        VolumeOf(step.geometry.grid), most, step.entry));
  }
}

Milliseconds GpuLaunch::Run(const RunOptions& options) {
  if (options.flush_cache) timer_.FlushCache();
  // What was queued before is waited for, so that any failure below is the kernel's.
  session_.Await("preparing the buffers");
  const auto enqueue = [this] {
    for (ReadyStep& step : steps_) Enqueue(step);
  };
  const Milliseconds time = timer_.Time(enqueue, /*held=*/has_run_ && !session_.synchronize());
  has_run_ = true;
  return time;
}

void GpuLaunch::Enqueue(ReadyStep& step) const {
  const auto& [grid, block] = step.geometry;
  const ModuleApi& driver = session_.Driver();
  const GpuResult result =
      step.cooperative || step.cluster
          ? LaunchSpecial(step)
          : driver.launch(step.function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                          step.shared_bytes, session_.stream(), step.addresses.data(), nullptr);
  // The driver sets a kernel's stack aside for all the threads that the card can hold.
  if (result == kGpuOutOfMemory) {
    throw NoRoom(DeviceError::Kind::kRefused,
                 fmt::format("the card has no room for the stack of \"{}\" beside its buffers: {}",
                             step.entry, driver.describe(result)));
  }
  if (IsLaunchRefusal(result)) {
    throw Refusal(fmt::format("the card cannot launch \"{}\" with blocks of {} x {} x {}: {}",
                              step.entry, block[0], block[1], block[2], driver.describe(result)));
  }
  session_.CheckQueued(result, "launching the kernel");
}

}  // namespace tunefleet::agent
