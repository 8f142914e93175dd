#pragma once

#include <array>
#include <complex>
#include <span>
#include <string>
#include <vector>

#include "agent/verify/failure.h"
#include "agent/verify/right_output.h"

namespace tunefleet::agent {

using Numbers = std::vector<double>;

inline constexpr std::array kFloatTypes = {ElementType::kFloat16, ElementType::kBfloat16,
                                           ElementType::kFloat32, ElementType::kFloat64};

inline double Rounded(ElementType type, double number) {
  std::array<std::byte, 16> element{};
  StoreFloat(type, number, element.data());
  return LoadFloat(type, element.data());
}

inline Contents ContentsOf(ElementType type, const Numbers& numbers) {
  const std::size_t step = BytesOf(type);
  return Contents::Written(numbers.size() * step, "a test", [&](std::span<std::byte> data) {
    for (std::size_t i = 0; i < numbers.size(); ++i) StoreFloat(type, numbers[i], &data[i * step]);
  });
}

// The output `y`, with the default tolerance.
inline ResolvedArgument OutputOf(ElementType type, std::size_t count) {
  ResolvedArgument argument;
  argument.name = "y";
  argument.type = type;
  argument.count = count;
  argument.compare = v1::COMPARE_ELEMENTS;
  argument.tolerance = DefaultTolerance(type);
  return argument;
}

// Why `got` is wrong. Empty if it is right.
inline std::string FaultOf(const RightOutput& right, const ResolvedArgument& argument,
                           const Numbers& got) {
  try {
    Overwritten overwritten;
    right.Check(argument, ChunkedData::Of(ContentsOf(argument.type, got)), 0, overwritten);
    return overwritten.message;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

}  // namespace tunefleet::agent
