#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/job/element_type.h"

// NumPy's file format, versions 1 to 3.
namespace tunefleet {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr std::size_t kMaxNpyHeaderBytes = 65'536 + 16;

struct NpyHeader {
  ElementType type = ElementType::kFloat32;
  std::vector<std::int64_t> shape;  // In the order of the bytes, slowest first. Never empty.
  bool is_column_major = false;     // Only where that changes the order of the elements.
  std::int64_t offset_bytes = 0;
};

// `start` is the first kMaxNpyHeaderBytes of a file of `file_bytes`, or all of it. Throws Error,
// worded to follow the file's name, unless it is a whole array of a type that kernels take.
[[nodiscard]] NpyHeader ParseNpyHeader(std::string_view start, std::int64_t file_bytes);

}  // namespace tunefleet
