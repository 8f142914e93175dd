#include "agent/verify/contents.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <vector>

#include "agent/verify/failure.h"
#include "agent/verify/quick_check.h"
#include "agent/verify/random_fill.h"
#include "core/expr/evaluator.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

void FillComputed(const ResolvedArgument& argument, const ComputedContents& fill,
                  std::span<std::byte> data) {
  Evaluator evaluator(fill.expression, fill.constants, std::vector<std::string>{"i"});
  const std::size_t step = BytesOf(argument.type);
  const bool constant = std::ranges::count(fill.expression.names(), "i") == 0;
  const std::size_t computed = constant ? 1 : argument.count;
  for (std::size_t index = 0; index < computed; ++index) {
    std::byte* element = &data[index * step];
    const Operand i = Operand::Integer(static_cast<std::int64_t>(index));
    try {
      const Operand number = evaluator.EvaluateNumber({&i, 1});
      if (number.is_integer()) {
        StoreInteger(argument.type, number.integer(), element);
      } else {
        StoreFloat(argument.type, number.number(), element);
      }
    } catch (const Error& error) {
      throw Failure(v1::TRIAL_STATUS_LAUNCH_ERROR,
                    fmt::format("cannot fill {}[{}]: {}", argument.name, index, error.what()));
    }
  }
  for (std::size_t done = computed * step; done < data.size(); done *= 2) {
    std::memcpy(&data[done], data.data(), std::min(done, data.size() - done));
  }
}

void Generate(const ResolvedArgument& argument, std::span<std::byte> data) {
  if (const auto* computed = std::get_if<ComputedContents>(&argument.contents)) {
    FillComputed(argument, *computed, data);
    return;
  }
  FillRandomly(argument.type, std::get<RandomContents>(argument.contents), data);
}

void PutExtremesLast(const ResolvedArgument& argument, std::span<std::byte> data) {
  constexpr std::size_t kFewest = 16;
  const auto* fill = std::get_if<RandomContents>(&argument.contents);
  const ElementType type = argument.type;
  if (fill == nullptr || fill->sorted || !HasNan(type) || argument.count < kFewest) return;
  const double low =
      fill->usual ? std::floor(std::get<double>(fill->low)) : std::get<double>(fill->low);
  const double high = fill->usual ? 1 : std::get<double>(fill->high);
  const auto put = [&](std::size_t from_end, double number) {
    std::array<std::byte, 16> element{};
    StoreFloat(type, number, element.data());
    if (const double stored = LoadFloat(type, element.data()); stored < low || stored >= high)
      return;
    std::memcpy(&data[data.size() - from_end * BytesOf(type)], element.data(), BytesOf(type));
  };
  put(1, high - UlpOf(type, std::nextafter(high, low)));
  // Not side by side, or a sum without both would be right.
  if (low < 0) put(3, low);
}

Contents RoundedTo(ElementType to, ElementType from, const Contents& floats,
                   const std::string& name) {
  if (from == to) return floats;
  const std::size_t count = floats.bytes().size() / BytesOf(from);
  return Contents::Written(count * BytesOf(to), name, [&](std::span<std::byte> data) {
    for (std::size_t i = 0; i < count; ++i) {
      StoreFloat(to, LoadFloat(from, &floats.bytes()[i * BytesOf(from)]), &data[i * BytesOf(to)]);
    }
  });
}

}  // namespace

Contents Contents::Of(const ResolvedArgument& argument, const BlobPaths& blobs,
                      bool extremes_last) {
  if (const auto* file = std::get_if<FileContents>(&argument.contents)) {
    // An input may saturate, unlike a right output.
    const ElementType stored_type = file->stored_type.value_or(argument.type);
    return RoundedTo(argument.type, stored_type, Of(*file, stored_type, blobs), file->path);
  }
  if (const auto* scalar = std::get_if<ScalarContents>(&argument.contents)) {
    const auto copy = std::make_shared<const ScalarContents>(*scalar);
    return {copy, *copy};
  }
  const std::size_t size = argument.count * BytesOf(argument.type);
  if (std::holds_alternative<std::monostate>(argument.contents)) return {};
  return Written(size, argument.name, [&](std::span<std::byte> data) {
    Generate(argument, data);
    if (extremes_last) PutExtremesLast(argument, data);
  });
}

Contents Contents::Written(std::size_t size, const std::string& name,
                           const std::function<void(std::span<std::byte>)>& write) {
  if (size == 0) return {};
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw SystemError("cannot get host memory for " + name);
  const std::shared_ptr<void> owner(start, [size](void* memory) { munmap(memory, size); });
  const std::span data(static_cast<std::byte*>(start), size);
  write(data);
  mprotect(start, size, PROT_READ);
  return {owner, data};
}

Contents Contents::Of(const FileContents& file, ElementType type, const BlobPaths& blobs) {
  const auto blob = blobs.find(file.digest);
  const Contents whole = blob == blobs.end() ? Contents() : Of(blob->second);
  const ElementType stored_type = file.stored_type.value_or(type);
  const std::size_t size = BytesFor(stored_type, file.count);
  if (whole.bytes_.size() < file.offset_bytes + size) {
    throw Error(Error::Code::kInternal,
                "this node's copy of " + file.path + " is missing or short");
  }
  const std::span<const std::byte> stored = whole.bytes_.subspan(file.offset_bytes, size);
  if (IsPacked(stored_type)) {
    return Written(file.count, file.path, [&](std::span<std::byte> data) { Unpack(stored, data); });
  }
  return Contents(whole.owner_, stored).Converted(stored_type, type, file.path);
}

Contents Contents::Converted(ElementType from, ElementType to, const std::string& name) const {
  if (from == to) return *this;
  for (std::size_t i = 0; i < bytes_.size() / BytesOf(from); ++i) {
    const double number = LoadFloat(from, &bytes_[i * BytesOf(from)]);
    if (std::isfinite(number) ? HoldsFloat(to, number) : HasNan(to) || std::isinf(number)) continue;
    throw WrongResult(
        fmt::format("element {} of {} is {:g}, which {} cannot hold", i, name, number, NameOf(to)));
  }
  return RoundedTo(to, from, *this, name);
}

Contents Contents::AsStored(ElementType type) const {
  if (!IsPacked(type) || bytes_.empty()) return *this;
  return Written(BytesFor(type, bytes_.size()), "packed floats",
                 [&](std::span<std::byte> data) { Pack(bytes_, data); });
}

Contents Contents::Of(const std::filesystem::path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  return {mapped, mapped->bytes()};
}

}  // namespace tunefleet::agent
