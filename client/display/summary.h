#pragma once

#include <span>
#include <string>

#include "tunefleet/v1/job_status.pb.h"
#include "tunefleet/v1/lookup_service.pb.h"

// What was found, for people. `order` is that of the job's parameters.
namespace tunefleet::client {

// The job's state and counts, and each search's winner and finalists, or its leader so far.
[[nodiscard]] std::string JobSummary(const v1::JobStatus& job, std::span<const std::string> order);

[[nodiscard]] std::string LookupSummary(const v1::GetBestConfigResponse& response);

}  // namespace tunefleet::client
