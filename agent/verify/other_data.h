#pragma once

#include <algorithm>
#include <variant>
#include <vector>

#include "core/base/random.h"
#include "core/job/resolved.h"

// The second set of inputs, on which leaders are verified again. Each random fill has another seed,
// and a float's default fill is signed: a sum of positive terms hides a few that are missing.
namespace tunefleet::agent {

[[nodiscard]] inline bool IsRandom(const ResolvedArgument& argument) {
  return std::holds_alternative<RandomContents>(argument.contents);
}

[[nodiscard]] inline bool TurnsSigned(const ResolvedArgument& argument) {
  return IsRandom(argument) && std::get<RandomContents>(argument.contents).usual &&
         !IsInteger(argument.type);
}

// Wider integers are often indices, which have to stay small.
[[nodiscard]] inline bool TakesAllBytes(const ResolvedArgument& argument) {
  return IsRandom(argument) && std::get<RandomContents>(argument.contents).usual &&
         (argument.type == ElementType::kInt8 || argument.type == ElementType::kUint8);
}

inline void UseOtherData(std::vector<ResolvedArgument>& arguments) {
  for (ResolvedArgument& argument : arguments) {
    if (argument.expected) {
      argument.expected.reset();
      argument.compare = v1::COMPARE_NONE;
    }
    if (!IsRandom(argument)) continue;
    auto& fill = std::get<RandomContents>(argument.contents);
    fill.seed = Random(fill.seed).Next();
    if (TurnsSigned(argument) && argument.type == ElementType::kFloat4E2M1) {
      fill.low = -std::get<double>(fill.high);
    } else if (TurnsSigned(argument)) {
      // The extremes, which come last, stand out at -1 and 1.
      fill.low = -0.75;
      fill.high = 0.75;
    }
    if (TakesAllBytes(argument)) {
      const std::int64_t low = IsSignedInteger(argument.type) ? -128 : 0;
      fill.low = low;
      fill.high = low + 256;
    }
    argument.contents_key += fill.usual ? " other" : " reseeded";
  }
}

}  // namespace tunefleet::agent
