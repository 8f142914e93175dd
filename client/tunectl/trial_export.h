#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/tunectl/best_query.h"
#include "client/tunectl/context.h"

// The half of `tunectl export` that writes a job's trials.
namespace tunefleet::client {

enum class TrialFormat : std::uint8_t { kT4, kKernelTuner, kCsv };

// For a value of --format. Nothing if it is not one for trials.
[[nodiscard]] std::optional<TrialFormat> TrialFormatNamed(std::string_view word);

// The file's contents, for the job's targets and workloads that `which` covers. Throws Error if
// they have no trials, or are several and the format holds one.
[[nodiscard]] std::string ExportedTrials(std::int64_t job_id, TrialFormat format,
                                         const BestQuery& which, Context& context);

}  // namespace tunefleet::client
