#pragma once

#include <cstdint>
#include <string>

#include "client/tunectl/context.h"

namespace tunefleet::client {

// The help of an argument that JobNamedBy reads.
inline constexpr const char* kJobChoiceHelp =
    "A job's ID; or a job file, kernel hash or name, for its newest job";

// The job that the user means by `word`. Of a kernel's jobs, a job file means one with its own
// name, profile and problem, and an import is the last choice. Throws Error if there is none.
[[nodiscard]] std::int64_t JobNamedBy(const std::string& word, Context& context);

}  // namespace tunefleet::client
