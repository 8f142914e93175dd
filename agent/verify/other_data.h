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

inline void UseOtherData(std::vector<ResolvedArgument>& arguments) {
  for (ResolvedArgument& argument : arguments) {
    if (argument.expected) {
      argument.expected.reset();
      argument.compare = v1::COMPARE_NONE;
    }
    if (!IsRandom(argument)) continue;
    auto& fill = std::get<RandomContents>(argument.contents);
    fill.seed = Random(fill.seed).Next();
    if (TurnsSigned(argument)) fill.low = -1.0;
    argument.contents_key += fill.usual ? " other" : " reseeded";
  }
}

}  // namespace tunefleet::agent
