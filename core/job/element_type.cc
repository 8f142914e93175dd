#include "core/job/element_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace tunefleet {
namespace {

static_assert(std::endian::native == std::endian::little, "integers are stored by their low bytes");

struct TypeTraits {
  std::size_t bytes;
  std::array<std::string_view, 8> names;  // The canonical one first.
};

// In the order of ElementType.
constexpr auto kTypeTraits = std::to_array<TypeTraits>({
    {1, {"bool", "_Bool"}},
    {1, {"int8", "int8_t", "char", "signed char"}},
    {2, {"int16", "int16_t", "short"}},
    {4, {"int32", "int32_t", "int"}},
    {8, {"int64", "int64_t", "long", "long long", "long int", "ptrdiff_t"}},
    {1, {"uint8", "uint8_t", "uchar", "unsigned char"}},
    {2, {"uint16", "uint16_t", "ushort", "unsigned short"}},
    {4, {"uint32", "uint32_t", "uint", "unsigned int", "unsigned"}},
    {8, {"uint64", "uint64_t", "ulong", "unsigned long", "unsigned long long", "size_t"}},
    {2, {"float16", "half", "__half", "_Float16"}},
    {2, {"bfloat16", "__nv_bfloat16", "nv_bfloat16", "__bf16"}},
    {4, {"float32", "float"}},
    {8, {"float64", "double"}},
    {8,
     {"complex64", "float2", "cuComplex", "cuFloatComplex", "float complex", "float _Complex",
      "complex<float>"}},
    {16,
     {"complex128", "double2", "cuDoubleComplex", "double complex", "double _Complex",
      "complex<double>"}},
});

// A 16-bit float in IEEE's layout. Converting straight from a double avoids rounding twice.
template <int kFractionBits>
struct ShortFloat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kInfinity = 0x8000 - kOne;

  static std::uint16_t Encode(double number) {
    const int sign = std::signbit(number) ? 0x8000 : 0;
    if (std::isnan(number)) return static_cast<std::uint16_t>(sign | kInfinity | kOne / 2);
    const int exponent = std::max(std::ilogb(number), 1 - kBias);
    if (exponent > kBias) return static_cast<std::uint16_t>(sign | kInfinity);
    const double units = std::nearbyint(std::ldexp(std::abs(number), kFractionBits - exponent));
    // The leading one, and any carry from rounding, add to the exponent's field.
    return static_cast<std::uint16_t>(sign |
                                      ((exponent + kBias - 1) * kOne + static_cast<int>(units)));
  }

  static double Decode(std::uint16_t bits) {
    const int field = (bits & 0x7fff) / kOne;
    const int fraction = bits % kOne;
    double size = std::ldexp(field == 0 ? fraction : kOne + fraction,
                             std::max(field, 1) - kBias - kFractionBits);
    if ((bits & kInfinity) == kInfinity) {
      using Limits = std::numeric_limits<double>;
      size = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    }
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

using Half = ShortFloat<10>;
using Bfloat = ShortFloat<7>;

template <typename Stored>
void StoreAs(Stored value, std::byte* element) {
  std::memcpy(element, &value, sizeof value);
}

template <typename Stored>
Stored LoadAs(const std::byte* element) {
  Stored value{};
  std::memcpy(&value, element, sizeof value);
  return value;
}

std::int64_t WrapToInteger(double number) {
  if (!std::isfinite(number)) return 0;
  const auto size = static_cast<std::uint64_t>(std::fmod(std::abs(number), 0x1p64));
  return static_cast<std::int64_t>(number < 0 ? -size : size);
}

}  // namespace

std::optional<ElementType> ElementTypeNamed(std::string_view name) {
  for (const std::string_view space : {"cuda::std::", "std::", "thrust::"}) {
    if (name.starts_with(space)) name.remove_prefix(space.size());
  }
  if (name.empty()) return std::nullopt;
  for (std::size_t type = 0; type < kTypeTraits.size(); ++type) {
    if (std::ranges::count(kTypeTraits[type].names, name) > 0) {
      return static_cast<ElementType>(type);
    }
  }
  return std::nullopt;
}

std::vector<std::string> ElementTypeNames() {
  std::vector<std::string> names;
  for (const TypeTraits& traits : kTypeTraits) {
    for (const std::string_view name : traits.names) {
      if (!name.empty()) names.emplace_back(name);
    }
  }
  return names;
}

std::string_view NameOf(ElementType type) {
  return kTypeTraits[static_cast<std::size_t>(type)].names[0];
}

std::size_t BytesOf(ElementType type) { return kTypeTraits[static_cast<std::size_t>(type)].bytes; }

ElementType PartTypeOf(ElementType type) {
  if (!IsComplex(type)) return type;
  return type == ElementType::kComplex64 ? ElementType::kFloat32 : ElementType::kFloat64;
}

Tolerance DefaultTolerance(ElementType type) {
  switch (PartTypeOf(type)) {
    case ElementType::kFloat16:
      return {.rtol = 1e-2, .rms_tol = 1e-2};
    case ElementType::kBfloat16:
      return {.rtol = 4e-2, .rms_tol = 4e-2};
    case ElementType::kFloat32:
      return {.rtol = 1e-3, .rms_tol = 5e-5};
    case ElementType::kFloat64:
      return {.rtol = 1e-9, .rms_tol = 1e-11};
    default:
      return {};
  }
}

void StoreInteger(ElementType type, std::int64_t number, std::byte* element) {
  if (type == ElementType::kBool) {
    StoreAs(number != 0, element);
  } else if (IsInteger(type)) {
    std::memcpy(element, &number, BytesOf(type));
  } else if (PartTypeOf(type) == ElementType::kFloat32) {
    StoreFloat(type, static_cast<float>(number), element);
  } else {
    StoreFloat(type, static_cast<double>(number), element);
  }
}

void StoreFloat(ElementType type, double number, std::byte* element) {
  switch (type) {
    case ElementType::kBool:
      return StoreAs(number != 0, element);
    case ElementType::kFloat16:
      return StoreAs(Half::Encode(number), element);
    case ElementType::kBfloat16:
      return StoreAs(Bfloat::Encode(number), element);
    case ElementType::kFloat32:
      return StoreAs(static_cast<float>(number), element);
    case ElementType::kFloat64:
      return StoreAs(number, element);
    case ElementType::kComplex64:
      return StoreAs(std::array{static_cast<float>(number), 0.0F}, element);
    case ElementType::kComplex128:
      return StoreAs(std::array{number, 0.0}, element);
    default:
      const std::int64_t integer = WrapToInteger(number);
      std::memcpy(element, &integer, BytesOf(type));
  }
}

bool HoldsInteger(ElementType type, std::int64_t number) {
  std::array<std::byte, sizeof number> element{};
  StoreInteger(type, number, element.data());
  return LoadInteger(type, element.data()) == number && (number >= 0 || IsSignedInteger(type));
}

double LoadFloat(ElementType type, const std::byte* element) {
  switch (PartTypeOf(type)) {
    case ElementType::kFloat16:
      return Half::Decode(LoadAs<std::uint16_t>(element));
    case ElementType::kBfloat16:
      return Bfloat::Decode(LoadAs<std::uint16_t>(element));
    case ElementType::kFloat32:
      return LoadAs<float>(element);
    case ElementType::kFloat64:
      return LoadAs<double>(element);
    case ElementType::kUint64:
      return static_cast<double>(LoadAs<std::uint64_t>(element));
    default:
      return static_cast<double>(LoadInteger(type, element));
  }
}

std::int64_t LoadInteger(ElementType type, const std::byte* element) {
  std::int64_t number = 0;
  std::memcpy(&number, element, BytesOf(type));
  const std::size_t spare_bits = 8 * (sizeof number - BytesOf(type));
  return IsSignedInteger(type) ? (number << spare_bits) >> spare_bits : number;
}

}  // namespace tunefleet
