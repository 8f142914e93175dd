#pragma once

#include <string>
#include <vector>

#include "core/job/plan.h"

// What is allowed in a job, but is more likely a slip than meant. The sources are only scanned, so
// none of this refuses a job.
namespace tunefleet {

struct Warning {
  std::string field;  // In the job file's keys, as in an Error.
  std::string text;   // The cause, and what to do.
};

// Slips after which a job would succeed, having tuned or verified less than its author thinks.
[[nodiscard]] std::vector<Warning> WarningsFor(const Plan& plan);

// What in the job may be the reason why its kernel did not compile.
[[nodiscard]] std::vector<Warning> SuspectsOfCompileError(const Plan& plan);

}  // namespace tunefleet
