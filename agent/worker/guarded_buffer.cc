#include "agent/worker/guarded_buffer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "agent/verify/failure.h"
#include "agent/verify/poison.h"

namespace tunefleet::agent {
namespace {

// Kernels overrun by a tile or by some rows, and both grow with the buffer.
std::size_t GuardBytesFor(std::size_t bytes) {
  return std::clamp<std::size_t>(bytes / 16 / kBufferAlignment, 16, 256) * kBufferAlignment;
}

}  // namespace

GuardedBuffer::GuardedBuffer(Context& context, DeviceQuickCheck& quick_check,
                             ResolvedArgument argument, std::byte guard, Contents contents,
                             std::vector<Part> read_only)
    : quick_check_(quick_check),
      argument_(std::move(argument)),
      contents_(std::move(contents)),
      stored_(contents_.AsStored(argument_.type)),
      read_only_(std::move(read_only)),
      guard_bytes_(GuardBytesFor(argument_.bytes())),
      guard_(guard),
      buffer_(context.Allocate(argument_.bytes() + 2 * guard_bytes_)) {
  buffer_->Fill(0, guard_bytes_, guard_);
  buffer_->Fill(guard_bytes_ + argument_.bytes(), guard_bytes_, guard_);
  if (stored_.bytes().empty()) read_only_.clear();
  if (!read_only_.empty()) buffer_->Write(guard_bytes_, stored_.bytes());
}

void GuardedBuffer::KeepCopyOnDevice(SpareMemory& spare) {
  if (copy_.get() != nullptr || !Restored()) return;
  copy_ = spare.Allocate(stored_.bytes().size());
  copy_is_filled_ = false;
}

bool GuardedBuffer::Restored() const {
  return argument_.access != v1::ACCESS_READ && !stored_.bytes().empty();
}

void GuardedBuffer::BeforeRun() {
  if (Buffer* const copy = copy_.get()) {
    if (!std::exchange(copy_is_filled_, true)) copy->Write(0, stored_.bytes());
    buffer_->CopyFrom(guard_bytes_, *copy, 0, stored_.bytes().size());
  } else if (Restored()) {
    buffer_->Write(guard_bytes_, stored_.bytes());
  }
}

void GuardedBuffer::BeforeComparedRun(std::uint64_t check) {
  if (TakesPoison(argument_) && argument_.count > 0) {
    buffer_->Fill(guard_bytes_, argument_.bytes(), PoisonFor(argument_.type, check));
  }
  if (check == 0) copy_is_filled_ = false;
  BeforeRun();
}

void GuardedBuffer::FillWithProbe() {
  if (TakesPoison(argument_) && argument_.count > 0) {
    buffer_->Fill(guard_bytes_, argument_.bytes(), ProbeFor(argument_.type));
  }
}

void GuardedBuffer::Overwrite(const Contents& other) {
  if (argument_.count > 0) buffer_->Write(guard_bytes_, other.AsStored(argument_.type).bytes());
}

void GuardedBuffer::CheckGuards() const {
  for (const std::size_t start : {guard_bytes_ + argument_.bytes(), std::size_t{0}}) {
    if (quick_check_.IsFilledWith({*buffer_, start, guard_bytes_}, guard_)) continue;
    Range(start, guard_bytes_).ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
      if (AllBytesAre(chunk, guard_)) return;
      const auto changed = std::ranges::find_if(chunk, [&](std::byte b) { return b != guard_; });
      const std::size_t step = BytesOf(argument_.type);
      const std::size_t at = static_cast<std::size_t>(changed - chunk.begin()) / step * step;
      const auto index = static_cast<std::int64_t>(CountIn(argument_.type, start + offset + at)) -
                         static_cast<std::int64_t>(CountIn(argument_.type, guard_bytes_));
      throw WrongResult(
          fmt::format("{0} was written {1}: {0}[{2}] is {3}, but {0} has {4} elements",
                      argument_.name, index < 0 ? "before the start" : "past the end", index,
                      ElementText(argument_.type, &chunk[at]), argument_.count),
          Failure::Trait::kDamaging);
    });
  }
}

std::optional<std::string> GuardedBuffer::RepairInput() {
  for (const Part& part : read_only_) {
    std::optional<std::string> change = FindChange(part);
    if (!change) continue;
    buffer_->Write(guard_bytes_, stored_.bytes());
    return change;
  }
  return std::nullopt;
}

std::optional<std::string> GuardedBuffer::FindChange(const Part& part) const {
  std::optional<std::string> change;
  const std::span<const std::byte> original = stored_.bytes();
  const std::size_t start = BytesFor(argument_.type, part.first);
  const std::size_t size = BytesFor(argument_.type, part.first + part.count) - start;
  if (size == original.size() && quick_check_.Equals({*buffer_, guard_bytes_, size}, stored_))
    return change;
  Range(guard_bytes_ + start, size).ForEach([&](std::size_t in_part, auto chunk) {
    const std::size_t offset = start + in_part;
    if (change || std::memcmp(chunk.data(), &original[offset], chunk.size()) == 0) return;
    const auto changed = std::ranges::mismatch(chunk, original.subspan(offset)).in1;
    const std::size_t step = BytesOf(argument_.type);
    const std::size_t at = static_cast<std::size_t>(changed - chunk.begin()) / step * step;
    std::array<std::byte, 2> was{};
    std::array<std::byte, 2> is{};
    Unpack(original.subspan(offset + at, 1), was);
    Unpack(chunk.subspan(at, 1), is);
    const bool is_packed = IsPacked(argument_.type);
    const std::size_t half = is_packed && was[0] == is[0] ? 1 : 0;
    change = fmt::format(
        "the read-only input {0} was changed: {0}[{1}] was {2} and is now {3}; if that is meant, "
        "give it access: read_write",
        argument_.name, CountIn(argument_.type, offset + at) + half,
        ElementText(argument_.type, is_packed ? &was[half] : &original[offset + at]),
        ElementText(argument_.type, is_packed ? &is[half] : &chunk[at]));
  });
  return change;
}

ChunkedData GuardedBuffer::Data() const {
  ChunkedData data = Range(guard_bytes_, argument_.bytes());
  if (IsPacked(argument_.type)) {
    const auto unpack = [read = data.read](std::size_t offset, std::span<std::byte> into) {
      std::vector<std::byte> packed((offset % 2 + into.size() + 1) / 2);
      std::vector<std::byte> elements(2 * packed.size());
      read(offset / 2, packed);
      Unpack(packed, elements);
      std::copy_n(elements.data() + offset % 2, into.size(), into.begin());
    };
    return {.size = argument_.count, .read = unpack};
  }
  if (!data.view.empty()) return data;
  data.quick_check = [this](const Contents& right, const Bound& bound) {
    const std::size_t bytes = std::min<std::size_t>(argument_.bytes(), right.bytes().size());
    return quick_check_.Compare(argument_.type, {*buffer_, guard_bytes_, bytes}, right, bound);
  };
  return data;
}

ChunkedData GuardedBuffer::Range(std::size_t start, std::size_t size) const {
  const std::span<const std::byte> whole = buffer_->View();
  return {.size = size,
          .read = [this, start](std::size_t offset,
                                std::span<std::byte> into) { buffer_->Read(start + offset, into); },
          .view = whole.empty() ? whole : whole.subspan(start, size)};
}

}  // namespace tunefleet::agent
