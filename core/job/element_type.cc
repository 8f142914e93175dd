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
    {1, {"float4_e2m1", "float4_e2m1fn", "__nv_fp4_e2m1"}},
    {1, {"float8_e4m3", "float8_e4m3fn", "__nv_fp8_e4m3"}},
    {1, {"float8_e5m2", "__nv_fp8_e5m2"}},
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

constexpr int kLowHalf = 0x0f;
constexpr int kBothHalves = 0x11;

// A float of up to 16 bits in IEEE's layout. `kLargest` are the bits of its largest finite value;
// those above are NaN, but for an infinity without a fraction. Converting straight from a double
// avoids rounding twice.
template <int kExponentBits, int kFractionBits, int kLargest>
struct ShortFloat {
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr int kOne = 1 << kFractionBits;
  static constexpr int kSign = kOne << kExponentBits;
  static constexpr bool kHasInfinity = kLargest + 1 == kSign - kOne;
  static constexpr int kOverflow = kHasInfinity ? kLargest + 1 : kLargest;
  static constexpr int kNan = kHasInfinity ? kOverflow | kOne / 2 : (kLargest + 1) % kSign;

  static int Encode(double number) {
    const int sign = std::signbit(number) ? kSign : 0;
    if (std::isnan(number)) return sign | kNan;
    const int exponent = std::max(std::ilogb(number), 1 - kBias);
    if (exponent > kBias + 1) return sign | kOverflow;
    const double units = std::nearbyint(std::ldexp(std::abs(number), kFractionBits - exponent));
    // The leading one, and any carry from rounding, add to the exponent's field.
    return sign | std::min((exponent + kBias - 1) * kOne + static_cast<int>(units), kOverflow);
  }

  static double Decode(int bits) {
    const int field = bits % kSign / kOne;
    const int fraction = bits % kOne;
    double size = std::ldexp(field == 0 ? fraction : kOne + fraction,
                             std::max(field, 1) - kBias - kFractionBits);
    if (bits % kSign > kLargest) {
      using Limits = std::numeric_limits<double>;
      size = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    }
    return bits >= kSign ? -size : size;
  }
};

using E2M1 = ShortFloat<2, 1, 0x7>;
using E4M3 = ShortFloat<4, 3, 0x7e>;
using E5M2 = ShortFloat<5, 2, 0x7b>;
using Half = ShortFloat<5, 10, 0x7bff>;
using Bfloat = ShortFloat<8, 7, 0x7f7f>;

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

void Pack(std::span<const std::byte> elements, std::span<std::byte> packed) {
  for (std::size_t i = 0; i < packed.size(); ++i) {
    const std::byte high = 2 * i + 1 < elements.size() ? elements[2 * i + 1] << 4 : std::byte{0};
    packed[i] = (elements[2 * i] & std::byte{kLowHalf}) | high;
  }
}

void Unpack(std::span<const std::byte> packed, std::span<std::byte> elements) {
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const int bits = std::to_integer<int>(packed[i / 2]) >> (4 * (i % 2)) & kLowHalf;
    elements[i] = static_cast<std::byte>(bits * kBothHalves);
  }
}

std::uint64_t BytesFor(ElementType type, std::uint64_t count) {
  return IsPacked(type) ? (count + 1) / 2 : count * BytesOf(type);
}

std::uint64_t CountIn(ElementType type, std::uint64_t bytes) {
  return IsPacked(type) ? 2 * bytes : bytes / BytesOf(type);
}

bool IsSavedByBits(ElementType type, ElementType saved) {
  if (type == ElementType::kBfloat16) return saved == ElementType::kUint16;
  return IsTinyFloat(type) && saved == ElementType::kUint8;
}

ElementType PartTypeOf(ElementType type) {
  if (!IsComplex(type)) return type;
  return type == ElementType::kComplex64 ? ElementType::kFloat32 : ElementType::kFloat64;
}

Tolerance DefaultTolerance(ElementType type) {
  switch (PartTypeOf(type)) {
    // One step from the right value, since a sum in another order may round the other way.
    case ElementType::kFloat4E2M1:
      return {.rtol = 0.375, .rms_tol = 1e-2};
    case ElementType::kFloat8E4M3:
      return {.rtol = 0.125, .rms_tol = 1e-2};
    case ElementType::kFloat8E5M2:
      return {.rtol = 0.25, .rms_tol = 1e-2};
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
    case ElementType::kFloat4E2M1:
      return StoreAs(static_cast<std::uint8_t>(E2M1::Encode(number) * kBothHalves), element);
    case ElementType::kFloat8E4M3:
      return StoreAs(static_cast<std::uint8_t>(E4M3::Encode(number)), element);
    case ElementType::kFloat8E5M2:
      return StoreAs(static_cast<std::uint8_t>(E5M2::Encode(number)), element);
    case ElementType::kFloat16:
      return StoreAs(static_cast<std::uint16_t>(Half::Encode(number)), element);
    case ElementType::kBfloat16:
      return StoreAs(static_cast<std::uint16_t>(Bfloat::Encode(number)), element);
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

bool HoldsFloat(ElementType type, double number) {
  // Halfway from their largest values to the next.
  if (type == ElementType::kFloat4E2M1) return std::abs(number) <= 7;
  if (type == ElementType::kFloat8E4M3) return std::abs(number) <= 464;
  std::array<std::byte, 2 * sizeof number> element{};
  StoreFloat(type, number, element.data());
  return std::isfinite(LoadFloat(type, element.data()));
}

double LoadFloat(ElementType type, const std::byte* element) {
  switch (PartTypeOf(type)) {
    case ElementType::kFloat4E2M1:
      return E2M1::Decode(LoadAs<std::uint8_t>(element) & kLowHalf);
    case ElementType::kFloat8E4M3:
      return E4M3::Decode(LoadAs<std::uint8_t>(element));
    case ElementType::kFloat8E5M2:
      return E5M2::Decode(LoadAs<std::uint8_t>(element));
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
