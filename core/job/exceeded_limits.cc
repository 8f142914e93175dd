#include <fmt/core.h>

#include "core/job/resolved.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

constexpr std::int64_t kFirstWithTensorMaps = 90;

std::uint64_t VolumeOf(const std::array<std::uint64_t, 3>& extents) {
  return SaturatingProduct(SaturatingProduct(extents[0], extents[1]), extents[2]);
}

// Keeps the first of the limits that is exceeded.
class LimitCheck {
 public:
  explicit LimitCheck(const Values& limits) : limits_(limits) {}

  // `need` is for the message, with {} for the amount.
  void Require(const std::string& limit, std::uint64_t amount, std::string_view need) {
    const auto entry = limits_.find(limit);
    if (failure_ || entry == limits_.end()) return;
    const auto* most = std::get_if<std::int64_t>(&entry->second);
    // A device that cannot tell its memory gives 0.
    if (most == nullptr || *most <= 0 || amount <= static_cast<std::uint64_t>(*most)) return;
    failure_ = fmt::format("{} is over the device's limit of {} (device.{})",
                           fmt::format(fmt::runtime(need), amount), *most, limit);
  }

  void RequireLaunch(const ResolvedLaunch& launch, std::uint64_t local_bytes) {
    Require("max_threads", VolumeOf(launch.block), "a block of {} threads");
    for (std::size_t i = 0; i < launch.block.size(); ++i) {
      const std::string axis(1, "xyz"[i]);
      Require("max_block_" + axis, launch.block[i], "a block of {} threads in " + axis);
      Require("max_grid_" + axis, launch.grid[i], "a grid of {} blocks in " + axis);
    }
    Require("max_shared_bytes", SaturatingSum(launch.shared_bytes, local_bytes),
            "shared memory of {} bytes");
    if (launch.cluster) {
      Require("max_cluster_blocks", VolumeOf(*launch.cluster), "a cluster of {} blocks");
    }
    if (launch.cooperative) {
      Require("max_cooperative_blocks", VolumeOf(launch.grid), "a cooperative launch of {} blocks");
    }
  }

  void RequireTensorMaps(const std::string& name) {
    const auto entry = limits_.find("compute_capability");
    if (failure_ || entry == limits_.end()) return;
    const auto* capability = std::get_if<std::int64_t>(&entry->second);
    if (capability == nullptr || *capability >= kFirstWithTensorMaps) return;
    failure_ = fmt::format("the tensor map \"{}\" needs sm_{} or later, and the device is sm_{}",
                           name, kFirstWithTensorMaps, *capability);
  }

  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 private:
  const Values& limits_;
  std::optional<std::string> failure_;
};

}  // namespace

std::optional<std::string> FindExceededLimit(const ResolvedLaunch& launch, const Values& limits) {
  LimitCheck check(limits);
  check.RequireLaunch(launch, 0);
  return check.failure();
}

std::optional<std::string> FindExceededLimit(const ResolvedConfig& config, const Values& limits) {
  LimitCheck check(limits);
  for (const ResolvedStep& step : config.steps) {
    std::uint64_t local_bytes = 0;
    for (const std::size_t index : step.arguments) {
      const ResolvedArgument& argument = config.arguments[index];
      if (argument.memory == v1::MEMORY_LOCAL) local_bytes += argument.bytes();
    }
    check.RequireLaunch(step.launch, local_bytes);
  }
  std::uint64_t constant_bytes = 0;
  std::uint64_t buffer_bytes = 0;
  for (const ResolvedArgument& argument : config.arguments) {
    if (argument.tensor_map) check.RequireTensorMaps(argument.name);
    if (!argument.symbol.empty()) {
      constant_bytes += argument.bytes();
    } else if (!argument.is_scalar() && argument.memory != v1::MEMORY_LOCAL && !argument.same_as) {
      check.Require("max_buffer_bytes", argument.bytes(),
                    "the buffer \"" + argument.name + "\" of {} bytes");
      buffer_bytes += argument.bytes();
    }
  }
  check.Require("max_constant_bytes", constant_bytes, "constant memory of {} bytes");
  check.Require("memory_bytes", buffer_bytes, "the buffers' total of {} bytes");
  return check.failure();
}

}  // namespace tunefleet
