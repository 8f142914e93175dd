#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tunefleet::agent {

// The type of a scalar, or of a buffer's elements: float16 is {kFloat, 2}, complex64 is
// {kComplex, 8}, bool is {kUnsigned, 1}. A byte holds two of kE2M1.
struct NumberType {
  enum class Kind : std::uint8_t {
    kSigned,
    kUnsigned,
    kFloat,
    kBfloat,
    kComplex,
    kE2M1,
    kE4M3,
    kE5M2
  };

  [[nodiscard]] bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }

  // That of a complex number's two parts. Any other type is its own.
  [[nodiscard]] NumberType part() const {
    return kind == Kind::kComplex ? NumberType{Kind::kFloat, bytes / 2} : *this;
  }

  [[nodiscard]] std::string Plural() const;  // "32-bit floats"

  friend bool operator==(const NumberType&, const NumberType&) = default;

  Kind kind = Kind::kUnsigned;
  std::size_t bytes = 1;
};

// A number type, or a vector of one, as OpenCL and C++'s demangler spell it: "uint", "float4".
struct NamedType {
  NumberType number;
  std::size_t lanes = 1;
};
[[nodiscard]] std::optional<NamedType> TypeNamed(std::string_view name);

}  // namespace tunefleet::agent
