#pragma once

#include <string>
#include <vector>

#include "core/wire/values.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::lookup {

struct Condition {
  std::string expression;
  std::string source;  // For people: the constraint or the part of a launch that it stands for.
};

// They may read the config, the workload, the device's limits and `let`.
struct Conditions {
  google::protobuf::RepeatedPtrField<v1::Definition> let;
  std::vector<Condition> conditions;
};

// A best that may stand in for a workload that has neither a best nor evidence of its own. With a
// list of them, a program can answer as GetBestConfig does: among those whose conditions all hold,
// by `match`, then by DistanceTo, and then in the list's order.
struct Fallback {
  v1::Best best;
  v1::Match match = v1::MATCH_UNSPECIFIED;
  std::vector<Conditions> conditions{};
  ValueMap limits{};  // Of the caller's device.
  // It does not stand in for a workload that is nearer to one of these than to its own.
  std::vector<Values> failures{};
};

}  // namespace tunefleet::lookup
