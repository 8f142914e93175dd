#include <fmt/core.h>

#include <cstdint>
#include <limits>

#include "agent/backends/checks.h"
#include "agent/backends/gpu/context.h"
#include "agent/backends/gpu/launch.h"
#include "platform/device/hip/runtime_api.h"

namespace tunefleet::agent {
namespace {

class HipLaunch final : public GpuLaunch {
 public:
  using GpuLaunch::GpuLaunch;

 private:
  void Configure(const Step& step, ReadyStep& /*ready*/) override {
    if (step.cluster && VolumeOf(*step.cluster) > 1) throw Refusal("HIP has no clusters");
    // The card counts threads in 32 bits, and the runtime does not check every axis.
    constexpr std::uint64_t kMostThreads = std::numeric_limits<std::uint32_t>::max();
    for (std::size_t axis = 0; axis < step.geometry.grid.size(); ++axis) {
      const std::uint64_t threads = step.geometry.grid[axis] * step.geometry.block[axis];
      if (threads <= kMostThreads) continue;
      throw BeyondLimits(fmt::format("a launch of {} threads in {} is over HIP's limit of {}",
                                     threads, "xyz"[axis], kMostThreads));
    }
  }

  std::vector<std::byte> ValueOf(const Argument& argument,
                                 const KernelParameter& /*parameter*/) override {
    return argument.Packed([](const Argument& part) {
      if (part.kind == Argument::Kind::kBuffer) return PointerBytes(part);
      throw Refusal(
          fmt::format("argument \"{}\": HIP takes no textures or tensor maps", part.name));
    });
  }

  GpuResult LaunchSpecial(ReadyStep& step) const override {
    const auto& [grid, block] = step.geometry;
    return HipRuntime().launch_cooperative(step.function, grid[0], grid[1], grid[2], block[0],
                                           block[1], block[2], step.shared_bytes,
                                           session().stream(), step.addresses.data());
  }
};

class HipCard final : public GpuCard {
 public:
  explicit HipCard(const Device& device) : card_(HipCardOf(device)) {
    CheckGpuResult(HipRuntime(), HipRuntime().choose_card(card_), "choosing the card");
  }

  [[nodiscard]] const ModuleApi& Use() const override {
    HipRuntime().choose_card(card_);
    return HipRuntime();
  }

  [[nodiscard]] std::unique_ptr<GpuLaunch> NewLaunch(const GpuSession& session,
                                                     GpuTimer& timer) const override {
    return std::make_unique<HipLaunch>(session, timer);
  }

  // An ordinary event writes the caches back and empties them, within the time that it measures.
  [[nodiscard]] unsigned timing_event_flags() const override { return kHipEventDisableSystemFence; }

  [[nodiscard]] unsigned mapped_memory_flags() const override {
    return kHipHostMallocMapped | kHipHostMallocCoherent;
  }

  // HIP tells the size of one L2, but a card may have eight, and 256 MiB of cache behind them.
  [[nodiscard]] std::size_t FlushBytes(const Device& device) const override {
    return BytesToFlushUntoldCaches(device);
  }

 private:
  int card_;
};

}  // namespace

std::unique_ptr<Context> OpenHipContext(const Device& device, const ContextOptions& options) {
  return OpenGpuContext(std::make_unique<HipCard>(device), device, options);
}

}  // namespace tunefleet::agent
