#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/job/element_type.h"

// Compiles a function, with all that it calls, once for each width of vector. ThreadSanitizer
// starts too late for the code that picks one.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define TUNEFLEET_VECTORISED \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define TUNEFLEET_VECTORISED
#endif

// The float types, with conversions that have no branch. For loops over many elements,
// which are quickest with an element's Bits in a Word as wide as its Number.
namespace tunefleet::agent {

template <typename Bits>
[[nodiscard]] inline Bits BitsAt(const std::byte* elements, std::size_t index) {
  Bits bits = 0;
  std::memcpy(&bits, elements + index * sizeof bits, sizeof bits);
  return bits;
}

// The power of two at or below the magnitude of a normal number.
[[nodiscard]] inline float Binade(float number) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(number) & 0x7f800000U);
}
[[nodiscard]] inline double Binade(double number) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(number) & 0x7ff0000000000000U);
}

// To the nearest multiple of the last place, ties to even: the sum has no room for further digits.
[[nodiscard]] inline float RoundToPlaces(double number, double epsilon, double smallest_normal) {
  const double binade = Binade(number);
  const double shift = (binade > smallest_normal ? binade : smallest_normal) * (epsilon * 0x1.8p52);
  return static_cast<float>(__builtin_copysign((number + shift) - shift, number));
}

struct Float64 {
  using Bits = std::uint64_t;
  using Word = Bits;
  using Number = double;
  static Number Load(Word bits) { return std::bit_cast<double>(bits); }
  static Word Store(double number) { return std::bit_cast<Bits>(number); }
};

struct Float32 {
  using Bits = std::uint32_t;
  using Word = Bits;
  using Number = float;
  static Number Load(Word bits) { return std::bit_cast<float>(bits); }
  static Word Store(double number) { return std::bit_cast<Bits>(static_cast<float>(number)); }
};

// The 16-bit types store only finite numbers.
struct Bfloat16 {
  using Bits = std::uint16_t;
  using Word = std::uint32_t;
  using Number = float;
  static Number Load(Word bits) { return std::bit_cast<float>(bits << 16); }
  static Word Store(double number) {
    return std::bit_cast<Word>(RoundToPlaces(number, 0x1p-7, 0x1p-126)) >> 16;
  }
};

struct Float16 {
  using Bits = std::uint16_t;
  using Word = std::uint32_t;
  using Number = float;

  // A NaN comes as an infinity.
  static Number Load(Word bits) {
    const auto as_normal = std::bit_cast<float>(((bits & 0x7fffU) << 13) + (112U << 23));
    const float as_subnormal = 2 * as_normal - 0x1p-14F;
    const float finite = as_subnormal < as_normal ? as_subnormal : as_normal;
    const float size = as_normal < 0x1p16F ? finite : std::numeric_limits<float>::infinity();
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) | (bits & 0x8000U) << 16);
  }

  static Word Store(double number) {
    const float rounded = RoundToPlaces(number, 0x1p-10, 0x1p-14);
    const float size = __builtin_fabsf(rounded) < 0x1p16F ? __builtin_fabsf(rounded) : 0x1p16F;
    const float as_normal = size < 0x1p-14F ? size / 2 + 0x1p-15F : size;
    return (std::bit_cast<Word>(as_normal) - (112U << 23)) >> 13 |
           (std::bit_cast<Word>(rounded) >> 16 & 0x8000U);
  }
};

// Calls `visit` with the struct above for a float type, or for a complex type's parts.
template <typename Visit>
inline auto WithFloatFormat(ElementType type, Visit visit) {
  switch (PartTypeOf(type)) {
    case ElementType::kFloat16:
      return visit(Float16{});
    case ElementType::kBfloat16:
      return visit(Bfloat16{});
    case ElementType::kFloat32:
      return visit(Float32{});
    default:
      return visit(Float64{});
  }
}

}  // namespace tunefleet::agent
