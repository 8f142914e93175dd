#include "agent/backends/number_type.h"

#include <fmt/core.h>

#include <array>

namespace tunefleet::agent {
namespace {

using NumberKind = NumberType::Kind;

struct TypeSpellings {
  NumberType type;
  std::array<std::string_view, 4> names;
};

constexpr auto kTypeSpellings = std::to_array<TypeSpellings>({
    {{NumberKind::kSigned, 1}, {"char", "signed char"}},
    {{NumberKind::kSigned, 2}, {"short"}},
    {{NumberKind::kSigned, 4}, {"int"}},
    {{NumberKind::kSigned, 8}, {"long", "long long", "longlong"}},
    {{NumberKind::kUnsigned, 1}, {"uchar", "unsigned char", "bool"}},
    {{NumberKind::kUnsigned, 2}, {"ushort", "unsigned short"}},
    {{NumberKind::kUnsigned, 4}, {"uint", "unsigned int"}},
    {{NumberKind::kUnsigned, 8}, {"ulong", "unsigned long", "unsigned long long", "ulonglong"}},
    {{NumberKind::kE2M1, 1}, {"__nv_fp4_e2m1", "__nv_fp4x2_e2m1", "cutlass::float_e2m1_t"}},
    {{NumberKind::kE4M3, 1}, {"__nv_fp8_e4m3", "cutlass::float_e4m3_t", "c10::Float8_e4m3fn"}},
    {{NumberKind::kE5M2, 1}, {"__nv_fp8_e5m2", "cutlass::float_e5m2_t", "c10::Float8_e5m2"}},
    {{NumberKind::kFloat, 2}, {"half", "__half", "cutlass::half_t", "c10::Half"}},
    {{NumberKind::kBfloat, 2}, {"__nv_bfloat16", "cutlass::bfloat16_t", "c10::BFloat16", "__bf16"}},
    {{NumberKind::kFloat, 4}, {"float"}},
    {{NumberKind::kFloat, 8}, {"double"}},
});

}  // namespace

std::string NumberType::Plural() const {
  if (kind == Kind::kE2M1) return "float4_e2m1";
  if (kind == Kind::kE4M3) return "float8_e4m3";
  if (kind == Kind::kE5M2) return "float8_e5m2";
  if (kind == Kind::kBfloat) return "bfloat16";
  const char* const noun = kind == Kind::kComplex ? "complex numbers" : "floats";
  return fmt::format("{}-bit {}", bytes * 8, is_integer() ? "integers" : noun);
}

std::optional<NamedType> TypeNamed(std::string_view name) {
  if (name == "dim3") return NamedType{{NumberKind::kUnsigned, 4}, 3};
  for (const auto& [type, names] : kTypeSpellings) {
    for (const std::string_view known : names) {
      if (known.empty() || !name.starts_with(known)) continue;
      if (name == known) return NamedType{type};
      for (const std::size_t lanes : {2, 3, 4, 8, 16}) {
        if (name.substr(known.size()) == std::to_string(lanes)) return NamedType{type, lanes};
      }
    }
  }
  return std::nullopt;
}

}  // namespace tunefleet::agent
