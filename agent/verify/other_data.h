#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "core/job/resolved.h"

// Other inputs, on which leaders are verified again. Each random fill has another seed, and a
// default one may have another range. What the job states is kept: a range, a value or a file.
// So is the range of integers wider than a byte, which are often indices or counts.
namespace tunefleet::agent {

enum class DataSet : std::uint8_t {
  kOwn,
  kSigned,  // Floats, and bytes of any value. A sum of positive terms hides a few that are missing.
  kNegative,  // Floats. Signed ones hide a maximum that starts from 0.
};

[[nodiscard]] inline bool IsRandom(const ResolvedArgument& argument) {
  return std::holds_alternative<RandomContents>(argument.contents);
}

[[nodiscard]] bool HasOtherRange(const ResolvedArgument& argument, DataSet data);

void UseData(DataSet data, std::vector<ResolvedArgument>& arguments);

}  // namespace tunefleet::agent
