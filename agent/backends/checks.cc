#include "agent/backends/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace tunefleet::agent {
namespace {

void RequireWithinLimit(const Device& device, const std::string& limit, std::uint64_t amount,
                        const std::string& need) {
  if (amount <= LimitOf(device, limit)) return;
  throw BeyondLimits(fmt::format("{} is over the device's limit of {} (device.{})", need,
                                 LimitOf(device, limit), limit));
}

void RequireContents(const Argument& argument) {
  if (argument.kind == Argument::Kind::kLocal) return;
  if (argument.kind == Argument::Kind::kScalar
          ? argument.value.size() != argument.type.bytes
          : argument.buffer == nullptr && argument.value.empty()) {
    throw Refusal(fmt::format("argument \"{}\" has no contents", argument.name));
  }
  if (argument.buffer != nullptr) RequireRange(*argument.buffer, argument.offset, argument.bytes);
  std::ranges::for_each(argument.fields, RequireContents);
  if (argument.kind != Argument::Kind::kTexture || argument.shape.empty()) return;
  std::uint64_t shape_bytes = argument.type.bytes;
  for (const std::uint64_t extent : argument.shape) shape_bytes *= extent;
  if (argument.shape.size() > 3 || shape_bytes != argument.bytes) {
    throw Refusal(fmt::format("argument \"{}\" does not have its shape's size", argument.name));
  }
}

}  // namespace

void FailToOpen(const Device& device, const Error& cause) {
  const std::string message = fmt::format("cannot open {}: {}", device.name, cause.what());
  const auto* const no_room = dynamic_cast<const NoRoom*>(&cause);
  if (no_room == nullptr) throw MachineFailure(message);
  throw NoRoom(no_room->kind(), message + "; another process may be using it");
}

std::uint64_t LimitOf(const Device& device, const std::string& name) {
  const auto entry = device.limits.find(name);
  const auto* const limit =
      entry == device.limits.end() ? nullptr : std::get_if<std::int64_t>(&entry->second);
  return limit != nullptr && *limit > 0 ? *limit : std::numeric_limits<std::int64_t>::max();
}

std::size_t BytesToFlushUntoldCaches(const Device& device) {
  constexpr std::uint64_t kMiB = 1 << 20;
  const std::uint64_t least = (device.kind == DeviceKind::kGpu ? 256 : 64) * kMiB;
  return std::min({std::max(least, std::min(LimitOf(device, "l2_bytes"), 256 * kMiB) * 2),
                   LimitOf(device, "max_buffer_bytes"), LimitOf(device, "memory_bytes") / 16}) /
         kBufferAlignment * kBufferAlignment;
}

void RequireAllocatable(const Device& device, std::size_t bytes) {
  RequireWithinLimit(device, "max_buffer_bytes", bytes, fmt::format("a buffer of {} bytes", bytes));
}

void RequireRange(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  if (offset <= buffer.size() && bytes <= buffer.size() - offset) return;
  throw Refusal(fmt::format("{} bytes at offset {} do not lie within a buffer of {} bytes", bytes,
                            offset, buffer.size()));
}

std::vector<std::byte> PointerBytes(const Argument& argument) {
  const std::uint64_t address = argument.buffer->address() + argument.offset;
  const auto bytes = std::as_bytes(std::span(&address, 1));
  return {bytes.begin(), bytes.end()};
}

const KernelInfo& RequireKernelFor(const Step& step, const std::vector<KernelInfo>& kernels) {
  const auto kernel = std::ranges::find(kernels, step.entry, &KernelInfo::entry);
  if (kernel == kernels.end()) {
    throw Refusal(fmt::format("\"{}\" is not among the compiled entry points", step.entry));
  }
  if (const auto mismatch = FindSignatureMismatch(*kernel, step.arguments))
    throw Refusal(*mismatch);
  std::ranges::for_each(step.arguments, RequireContents);
  return *kernel;
}

std::optional<std::string> FindSymbolMismatch(const std::string& name, std::size_t room,
                                              std::size_t bytes, bool is_whole) {
  if (is_whole ? bytes == room : bytes <= room) return std::nullopt;
  return fmt::format("symbol \"{}\" holds {} bytes, but its argument has {}", name, room, bytes);
}

void RequireGeometry(const Device& device, const Step& step, std::uint64_t kernel_max_threads) {
  const auto& [grid, block] = step.geometry;
  std::uint64_t threads = 1;
  for (std::size_t i = 0; i < block.size(); ++i) {
    const std::string axis(1, "xyz"[i]);
    if (block[i] == 0 || grid[i] == 0) throw Refusal("the launch has no threads in " + axis);
    RequireWithinLimit(device, "max_block_" + axis, block[i],
                       fmt::format("a block of {} threads in {}", block[i], axis));
    RequireWithinLimit(device, "max_grid_" + axis, grid[i],
                       fmt::format("a grid of {} blocks in {}", grid[i], axis));
    threads *= block[i];
    RequireWithinLimit(
        device, "max_threads", threads,
        fmt::format("a block of {} x {} x {} threads", block[0], block[1], block[2]));
  }
  if (threads <= kernel_max_threads) return;
  throw BeyondLimits(fmt::format(
      "a block of {} threads is over the {} that \"{}\" can have, given its registers and its "
      "launch bounds",
      threads, kernel_max_threads, step.entry));
}

void RequireSharedBytes(const Device& device, const Step& step, std::uint64_t bytes) {
  RequireWithinLimit(device, "max_shared_bytes", bytes,
                     fmt::format("shared memory of {} bytes in \"{}\"", bytes, step.entry));
}

}  // namespace tunefleet::agent
