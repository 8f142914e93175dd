#pragma once

#include <optional>

#include "core/base/value.h"
#include "core/job/problem.h"
#include "tunefleet/v1/job.pb.h"

// Checks of the parts of a job that need no parsing. Each throws Error.
namespace tunefleet {

// The name, profile, targets, environment, `measure`, `search` and `tune_on_miss`.
void CheckSettings(const v1::Job& job, const Problem& problem);

// `verify`, apart from the reference's own kernel.
void CheckVerify(const v1::Job& job, const Problem& problem);

// It must give each parameter one of its values.
[[nodiscard]] std::optional<Values> ReadBaseline(const v1::Job& job, const Problem& problem);

}  // namespace tunefleet
