#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/expr/formula.h"
#include "core/job/bindings.h"
#include "core/job/resolved.h"
#include "core/language/language.h"

// The bytes of what is passed by value, as the compilers of `language` lay them out. Failures throw
// Error.
namespace tunefleet {

// The `type` of an argument that has a `value`.
struct ValueType {
  ElementType element = ElementType::kFloat32;
  std::size_t lanes = 1;  // Of a vector.
  bool is_dim3 = false;   // What is left out of its value is 1.
};

// An element type, or a vector: "float4", "half2", "dim3", "int32x8". A float2 is a complex64.
[[nodiscard]] std::optional<ValueType> ValueTypeNamed(std::string_view name);

// Makes `resolved` a number, a vector or an array of either. Each of `values` gives a number or a
// list. `field` is the argument's.
void ResolveValue(const std::string& type, std::span<const Formula> values,
                  const Bindings& bindings, const Language& language, const std::string& field,
                  ResolvedArgument& resolved);

void ResolveNullPointer(ResolvedArgument& resolved);

// Makes the argument at `position` a struct of those at `fields`, which are resolved. Its alignment
// is raised to theirs.
void LayOutStruct(std::size_t position, std::span<const std::size_t> fields,
                  std::vector<ResolvedArgument>& arguments);

}  // namespace tunefleet
