#include "agent/verify/recording.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string_view>
#include <utility>

#include "agent/verify/closeness.h"
#include "agent/verify/failure.h"
#include "agent/verify/poison.h"
#include "platform/system/file.h"

namespace tunefleet::agent {
namespace {

std::filesystem::path ValuesFile(const std::filesystem::path& folder, std::size_t position) {
  return folder / fmt::format("{}.values", position);
}

std::filesystem::path UnwrittenFile(const std::filesystem::path& folder, std::size_t position) {
  return folder / fmt::format("{}.unwritten", position);
}

// Holds a RecordedType.
std::filesystem::path TypeFile(const std::filesystem::path& folder, std::size_t position) {
  return folder / fmt::format("{}.type", position);
}

struct RecordedType {
  ElementType type = ElementType::kFloat32;
  Tolerance tolerance;
};

// False if `to` cannot hold the value. Floats are rounded.
bool ConvertElement(ElementType from, const std::byte* element, ElementType to, std::byte* result) {
  const std::complex<double> number = LoadComplex(from, element);
  if (IsInteger(from) && IsInteger(to)) {
    StoreInteger(to, LoadInteger(from, element), result);
    return LoadInteger(to, result) == LoadInteger(from, element) &&
           LoadComplex(to, result) == number;
  }
  const ElementType part = PartTypeOf(to);
  StoreFloat(part, number.real(), result);
  if (IsComplex(to)) StoreFloat(part, number.imag(), result + BytesOf(part));
  const std::complex<double> stored = LoadComplex(to, result);
  if (IsInteger(to)) return stored == number;
  return (IsComplex(to) || number.imag() == 0) &&
         (HoldsFloat(part, number.real()) && std::isfinite(std::abs(stored))) ==
             std::isfinite(std::abs(number));
}

Contents Converted(const Contents& values, ElementType from, const Contents& unwritten,
                   const ResolvedArgument& argument, const std::string& source) {
  const std::size_t count = values.bytes().size() / BytesOf(from);
  if (count == 0) return {};
  const std::size_t step = BytesOf(argument.type);
  return Contents::Written(count * step, argument.name, [&](std::span<std::byte> data) {
    for (std::size_t index = 0; index < count; ++index) {
      const std::byte* element = &values.bytes()[index * BytesOf(from)];
      if (!unwritten.bytes().empty() && unwritten.bytes()[index] != std::byte{0}) {
        std::ranges::fill(data.subspan(index * step, step), PoisonFor(argument.type, 0));
      } else if (!ConvertElement(from, element, argument.type, &data[index * step])) {
        throw WrongResult(
            fmt::format("{}[{}] is {} in {}, which {} cannot hold", argument.name, index,
                        ElementText(from, element), source, NameOf(argument.type)),
            Failure::Trait::kDisagrees);
      }
    }
  });
}

}  // namespace

Recording::Recording(const std::filesystem::path& folder, std::size_t position,
                     const ResolvedArgument& argument, const ChunkedData& data)
    : folder_(folder),
      position_(position),
      name_(argument.name),
      type_(argument.type),
      tolerance_(argument.tolerance) {
  const Fd file = OpenFile(ValuesFile(folder, position), O_WRONLY | O_CREAT | O_TRUNC);
  const std::size_t step = BytesOf(type_);
  const std::byte poison = PoisonFor(type_, 0);
  data.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    WriteAll(file.get(), {reinterpret_cast<const char*>(chunk.data()), chunk.size()});
    if (!TakesPoison(argument) || (HasNan(type_) && AllFinite(type_, chunk))) return;
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      const bool poisoned = chunk[at] == poison && AllBytesAre(chunk.subspan(at, step), poison);
      // A GPU turns the poison that a kernel adds to into another NaN.
      if (!poisoned && (!HasNan(type_) || !IsNan(LoadComplex(type_, &chunk[at])))) continue;
      unwritten_.resize(argument.count);
      unwritten_[(offset + at) / step] = 1;
    }
  });
}

void Recording::AddSecondRun(const ChunkedData& data) {
  if (!NeedsSecondRun()) return;
  const std::size_t step = BytesOf(type_);
  std::size_t left = 0;
  data.ForEach([&](std::size_t offset, std::span<const std::byte> chunk) {
    for (std::size_t at = 0; at < chunk.size(); at += step) {
      char& unwritten = unwritten_[(offset + at) / step];
      if (unwritten == 0) continue;
      unwritten = AllBytesAre(chunk.subspan(at, step), ProbeFor(type_)) ? 1 : 0;
      if (unwritten == 0 && HasNan(type_) && !IsNan(LoadComplex(type_, &chunk[at]))) {
        throw WrongResult(
            fmt::format("{}[{}] depends on what a buffer held before the run; if the kernel adds "
                        "to it, give it access: read_write and a fill",
                        name_, (offset + at) / step));
      }
      left += static_cast<std::size_t>(unwritten);
    }
  });
  if (left == 0) unwritten_.clear();
}

void Recording::RequireWritten() const {
  if (unwritten_.empty() || unwritten_.find('\0') != std::string::npos) return;
  throw WrongResult(
      fmt::format("{} was never written; if the kernel adds to it, give it access: read_write and "
                  "a fill; if it is no result, access: scratch or compare: none",
                  name_));
}

void Recording::Finish() const {
  WriteFile(UnwrittenFile(folder_, position_), unwritten_);
  const RecordedType recorded{type_, tolerance_};
  WriteFile(TypeFile(folder_, position_),
            std::string(reinterpret_cast<const char*>(&recorded), sizeof recorded));
}

RightOutput Recording::Read(const std::filesystem::path& folder, std::size_t position,
                            const ResolvedArgument& argument, std::string source,
                            const InputData& data) {
  const std::string bytes = ReadFile(TypeFile(folder, position));
  RecordedType recorded;
  std::memcpy(&recorded, bytes.data(), std::min(bytes.size(), sizeof recorded));
  Contents values = Contents::Of(ValuesFile(folder, position));
  Contents unwritten = Contents::Of(UnwrittenFile(folder, position));
  if (recorded.type != argument.type) {
    values = Converted(values, recorded.type, unwritten, argument, source);
  }
  return {argument,
          Looser(argument.tolerance, recorded.tolerance),
          std::move(source),
          std::move(values),
          std::move(unwritten),
          data};
}

}  // namespace tunefleet::agent
