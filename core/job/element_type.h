#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// clang-format off
enum class ElementType : std::uint8_t {
  kBool,
  kInt8, kInt16, kInt32, kInt64,
  kUint8, kUint16, kUint32, kUint64,
  kFloat4E2M1, kFloat8E4M3, kFloat8E5M2,
  kFloat16, kBfloat16, kFloat32, kFloat64,
  kComplex64, kComplex128,
};
// clang-format on

// Takes the canonical names ("float32") and those of C, CUDA and OpenCL ("float", "unsigned int").
[[nodiscard]] std::optional<ElementType> ElementTypeNamed(std::string_view name);
[[nodiscard]] std::vector<std::string> ElementTypeNames();  // All that it takes.

[[nodiscard]] std::string_view NameOf(ElementType type);  // The canonical one.
[[nodiscard]] std::size_t BytesOf(ElementType type);      // Of an element on its own.

// A float4_e2m1 on its own is a byte with its bits in both halves. Buffers and files hold two in a
// byte, the first in the low half.
[[nodiscard]] constexpr bool IsPacked(ElementType type) { return type == ElementType::kFloat4E2M1; }
void Pack(std::span<const std::byte> elements, std::span<std::byte> packed);
void Unpack(std::span<const std::byte> packed, std::span<std::byte> elements);

// In a buffer or a file.
[[nodiscard]] std::uint64_t BytesFor(ElementType type, std::uint64_t count);
[[nodiscard]] std::uint64_t CountIn(ElementType type, std::uint64_t bytes);

// NumPy lacks the narrow floats, so they are saved by their bits, as unsigned integers.
[[nodiscard]] bool IsSavedByBits(ElementType type, ElementType saved);

[[nodiscard]] constexpr bool IsInteger(ElementType type) {  // Bool too.
  return type <= ElementType::kUint64;
}
[[nodiscard]] constexpr bool IsSignedInteger(ElementType type) {
  return type >= ElementType::kInt8 && type <= ElementType::kInt64;
}
[[nodiscard]] constexpr bool IsComplex(ElementType type) { return type >= ElementType::kComplex64; }
[[nodiscard]] constexpr bool HasNan(ElementType type) {
  return !IsInteger(type) && type != ElementType::kFloat4E2M1;
}
// Those of 8 bits or fewer.
[[nodiscard]] constexpr bool IsTinyFloat(ElementType type) {
  return !IsInteger(type) && type < ElementType::kFloat16;
}

// The type of a complex number's two parts. Any other type is its own.
[[nodiscard]] ElementType PartTypeOf(ElementType type);

// How far an output may be from the right one. An element agrees if
//
//   |got - right| <= atol + rtol * |right| + rms_tol * (the RMS of the buffer's right elements)
//
// The last term stands in for an atol that the job does not give. Where a sum cancels, its error
// follows the size of its terms and not of its result, and no fixed atol suits all data.
struct Tolerance {
  double rtol = 0;
  double atol = 0;
  double rms_tol = 0;
  bool given = false;  // The job gave an rtol or atol that applies.

  [[nodiscard]] double Allowed(double right_magnitude, double right_rms) const {
    return atol + rtol * right_magnitude + rms_tol * right_rms;
  }
};

// Passes a reordered sum. All zero for integers.
[[nodiscard]] Tolerance DefaultTolerance(ElementType type);

// These write BytesOf(type) bytes, at any alignment. A float type takes the nearest value, ties to
// even, and a complex one gets no imaginary part. One that has no infinity saturates, as a GPU's
// conversions do. An integer type drops the fraction and wraps.
void StoreInteger(ElementType type, std::int64_t number, std::byte* element);
void StoreFloat(ElementType type, double number, std::byte* element);

// True if an integer type holds `number` without wrapping.
[[nodiscard]] bool HoldsInteger(ElementType type, std::int64_t number);

// True if a float type holds `number` but for rounding.
[[nodiscard]] bool HoldsFloat(ElementType type, double number);

// Exact, but for 64-bit integers beyond 2^53. Of a complex number it gives the real part.
[[nodiscard]] double LoadFloat(ElementType type, const std::byte* element);

// For integer types. A uint64 keeps its bits.
[[nodiscard]] std::int64_t LoadInteger(ElementType type, const std::byte* element);

}  // namespace tunefleet
