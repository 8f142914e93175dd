#include "agent/verify/other_data.h"

#include <string>

#include "core/base/random.h"

namespace tunefleet::agent {
namespace {

void SetOtherRange(ElementType type, DataSet data, RandomContents& fill) {
  if (IsInteger(type)) {
    const std::int64_t low = IsSignedInteger(type) ? -128 : 0;
    fill.low = low;
    fill.high = low + 256;
  } else if (data == DataSet::kNegative) {
    // Nearly the mirror of the job's own, so that sums round alike, but with a maximum far from 0.
    fill.low = -std::get<double>(fill.high);
    fill.high = std::get<double>(fill.low) / 16;
  } else if (type == ElementType::kFloat4E2M1) {
    fill.low = -std::get<double>(fill.high);
  } else {
    // The extremes, which come last, stand out at -1 and 1.
    fill.low = -0.75;
    fill.high = 0.75;
  }
}

}  // namespace

bool HasOtherRange(const ResolvedArgument& argument, DataSet data) {
  if (!IsRandom(argument) || !std::get<RandomContents>(argument.contents).usual) return false;
  const ElementType type = argument.type;
  if (!IsInteger(type)) return data == DataSet::kSigned || data == DataSet::kNegative;
  return data == DataSet::kSigned && BytesOf(type) == 1 && type != ElementType::kBool;
}

void UseData(DataSet data, std::vector<ResolvedArgument>& arguments) {
  for (ResolvedArgument& argument : arguments) {
    if (data == DataSet::kOwn || !IsRandom(argument)) continue;
    auto& fill = std::get<RandomContents>(argument.contents);
    fill.seed = Random(fill.seed).Next();
    argument.contents_key += " reseeded";
    if (!HasOtherRange(argument, data)) continue;
    SetOtherRange(argument.type, data, fill);
    argument.contents_key += std::to_string(static_cast<int>(data));
  }
}

}  // namespace tunefleet::agent
