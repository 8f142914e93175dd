#include "core/job/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/job/checks.h"
#include "core/space/big_count.h"

namespace tunefleet {
namespace {

constexpr auto kNpyTypes = std::to_array<std::pair<std::string_view, ElementType>>({
    {"b1", ElementType::kBool},
    {"i1", ElementType::kInt8},
    {"i2", ElementType::kInt16},
    {"i4", ElementType::kInt32},
    {"i8", ElementType::kInt64},
    {"u1", ElementType::kUint8},
    {"u2", ElementType::kUint16},
    {"u4", ElementType::kUint32},
    {"u8", ElementType::kUint64},
    {"V1", ElementType::kFloat8E4M3},  // As ml_dtypes saves it, and its other types of one byte.
    {"f1", ElementType::kFloat8E5M2},
    {"f2", ElementType::kFloat16},
    {"V2", ElementType::kBfloat16},  // As ml_dtypes and JAX save it.
    {"f4", ElementType::kFloat32},
    {"f8", ElementType::kFloat64},
    {"c8", ElementType::kComplex64},
    {"c16", ElementType::kComplex128},
});

[[noreturn]] void RefuseNpyHeader(std::string_view key) {
  throw BadInput(fmt::format("has a damaged .npy header: its '{}' cannot be read", key));
}

void SkipNpyFiller(std::string_view& text, std::string_view filler) {
  text.remove_prefix(std::min(text.find_first_not_of(filler), text.size()));
}

// The header is a Python dict. This is all that follows a key's colon.
std::string_view NpyEntry(std::string_view dict, std::string_view key) {
  for (const char quote : {'\'', '"'}) {
    const std::size_t at = dict.find(fmt::format("{0}{1}{0}", quote, key));
    if (at == std::string_view::npos) continue;
    std::string_view value = dict.substr(at + key.size() + 2);
    SkipNpyFiller(value, " :");
    return value;
  }
  RefuseNpyHeader(key);
}

ElementType NpyType(std::string_view value) {
  if (value.starts_with('[')) throw BadInput("holds records, not numbers; save one field of them");
  const std::size_t end = value.empty() ? std::string_view::npos : value.find(value[0], 1);
  if (end == std::string_view::npos) RefuseNpyHeader("descr");
  const std::string_view descr = value.substr(1, end - 1);
  std::string_view code = descr;
  SkipNpyFiller(code, "<>|=");
  const auto* known =
      std::ranges::find_if(kNpyTypes, [&](auto type) { return type.first == code; });
  if (known == kNpyTypes.end()) {
    throw BadInput(
        fmt::format("holds the NumPy type {}, which no kernel takes; convert it with "
                    "a.astype(np.float32) or the like",
                    job_checks::Quoted(descr)));
  }
  if (descr.starts_with('>') && BytesOf(known->second) > 1) {
    throw BadInput(fmt::format("is big-endian; save a.astype(\"<{}\")", code));
  }
  return known->second;
}

std::vector<std::int64_t> NpyShape(std::string_view value) {
  if (!value.starts_with('(')) RefuseNpyHeader("shape");
  value.remove_prefix(1);
  std::vector<std::int64_t> shape;
  // Python 2 ends a long integer in L.
  for (SkipNpyFiller(value, " "); !value.starts_with(')'); SkipNpyFiller(value, " ,L")) {
    std::int64_t extent = 0;
    const auto [stop, error] = std::from_chars(value.data(), value.data() + value.size(), extent);
    if (error != std::errc{} || extent < 0) RefuseNpyHeader("shape");
    shape.push_back(extent);
    value.remove_prefix(stop - value.data());
  }
  if (shape.empty()) shape.push_back(1);
  return shape;
}

// The dict, whose end is where the elements start.
std::string_view NpyDict(std::string_view start, std::int64_t file_bytes) {
  constexpr std::size_t kLengthOffset = 8;
  if (!start.starts_with(kNpyMagic.substr(0, start.size()))) {
    throw BadInput("is not a .npy file; write it with np.save, or give a raw file another name");
  }
  const auto require = [&](std::size_t bytes) {
    if (bytes <= start.size()) return;
    throw BadInput(
        std::cmp_greater(bytes, file_bytes)
            ? fmt::format("is truncated: it ends in its header, after {} bytes", file_bytes)
            : "has a .npy header of more than 64 KiB");
  };
  require(kLengthOffset);
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    throw BadInput(fmt::format("has the .npy version {}, and only 1 to 3 are known", version));
  }
  const std::size_t dict_offset = kLengthOffset + (version == 1 ? 2 : 4);
  require(dict_offset);
  std::size_t length = 0;
  for (std::size_t i = dict_offset; i > kLengthOffset; --i) {
    length = length << 8 | static_cast<unsigned char>(start[i - 1]);
  }
  require(dict_offset + length);
  return start.substr(dict_offset, length);
}

}  // namespace

NpyHeader ParseNpyHeader(std::string_view start, std::int64_t file_bytes) {
  const std::string_view dict = NpyDict(start, file_bytes);
  NpyHeader header = {.type = NpyType(NpyEntry(dict, "descr")),
                      .shape = NpyShape(NpyEntry(dict, "shape")),
                      .offset_bytes = dict.data() + dict.size() - start.data()};
  const std::string_view order = NpyEntry(dict, "fortran_order");
  if (order.starts_with("True")) {
    std::ranges::reverse(header.shape);
    header.is_column_major =
        std::ranges::count_if(header.shape, [](std::int64_t extent) { return extent > 1; }) > 1;
  } else if (!order.starts_with("False")) {
    RefuseNpyHeader("fortran_order");
  }

  std::uint64_t count = 1;
  for (const std::int64_t extent : header.shape) count = SaturatingProduct(count, extent);
  const std::uint64_t needed = SaturatingProduct(count, BytesOf(header.type));
  const auto held = static_cast<std::uint64_t>(file_bytes - header.offset_bytes);
  if (held != needed) {
    throw BadInput(fmt::format("{}: {} elements of {} take {} bytes, but {} follow its header",
                               held < needed ? "is truncated" : "is longer than its array", count,
                               NameOf(header.type), needed, held));
  }
  return header;
}

}  // namespace tunefleet
