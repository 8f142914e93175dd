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

// The types of 16 bits or fewer store only finite numbers.
struct Bfloat16 {
  using Bits = std::uint16_t;
  using Word = std::uint32_t;
  using Number = float;
  static Number Load(Word bits) { return std::bit_cast<float>(bits << 16); }
  static Word Store(double number) {
    return std::bit_cast<Word>(RoundToPlaces(number, 0x1p-7, 0x1p-126)) >> 16;
  }
};

// With fewer bits of exponent than a float. `kLargest` are the bits of its largest finite value.
template <typename Stored, int kExponentBits, int kFractionBits, std::uint32_t kLargest>
struct NarrowFloat {
  using Bits = Stored;
  using Word = std::uint32_t;
  using Number = float;

  static constexpr int kWidth = 1 + kExponentBits + kFractionBits;
  static constexpr int kShift = 23 - kFractionBits;
  static constexpr Word kSign = 1U << (kWidth - 1);
  static constexpr Word kBiases = (128U - (1U << (kExponentBits - 1))) << 23;  // Their difference.
  static constexpr float kLeastNormal = std::bit_cast<float>(kBiases + (1U << 23));
  static constexpr float kTooLarge = std::bit_cast<float>(kBiases + ((kLargest + 1) << kShift));
  static constexpr float kMostStored =
      std::bit_cast<float>(kBiases + ((kLargest + 1 < kSign ? kLargest + 1 : kLargest) << kShift));

  // A NaN comes as an infinity.
  static Number Load(Word bits) {
    const auto as_normal = std::bit_cast<float>(((bits & (kSign - 1)) << kShift) + kBiases);
    const float as_subnormal = 2 * as_normal - kLeastNormal;
    const float finite = as_subnormal < as_normal ? as_subnormal : as_normal;
    const float size = as_normal < kTooLarge ? finite : std::numeric_limits<float>::infinity();
    return std::bit_cast<float>(std::bit_cast<Word>(size) | (bits & kSign) << (32 - kWidth));
  }

  static Word Store(double number) {
    const float rounded = RoundToPlaces(number, 1.0 / (1 << kFractionBits), kLeastNormal);
    const float size =
        __builtin_fabsf(rounded) < kMostStored ? __builtin_fabsf(rounded) : kMostStored;
    const float as_normal = size < kLeastNormal ? size / 2 + kLeastNormal / 2 : size;
    const Word bits = (std::bit_cast<Word>(as_normal) - kBiases) >> kShift |
                      (std::bit_cast<Word>(rounded) >> (32 - kWidth) & kSign);
    return kWidth == 4 ? bits << 4 | bits : bits;
  }
};

using Float16 = NarrowFloat<std::uint16_t, 5, 10, 0x7bff>;
using Float8E5M2 = NarrowFloat<std::uint8_t, 5, 2, 0x7b>;
using Float8E4M3 = NarrowFloat<std::uint8_t, 4, 3, 0x7e>;
using Float4E2M1 = NarrowFloat<std::uint8_t, 2, 1, 0x7>;

// Calls `visit` with the struct above for a float type, or for a complex type's parts.
template <typename Visit>
inline auto WithFloatFormat(ElementType type, Visit visit) {
  switch (PartTypeOf(type)) {
    case ElementType::kFloat4E2M1:
      return visit(Float4E2M1{});
    case ElementType::kFloat8E4M3:
      return visit(Float8E4M3{});
    case ElementType::kFloat8E5M2:
      return visit(Float8E5M2{});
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
