#pragma once

#include <cstdint>

#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

// Jobs as clients see them.
namespace tunefleet::server {

// With a page of its searches, and without the job itself. Throws kNotFound.
[[nodiscard]] v1::GetJobResponse ReadJobPage(Transaction& tx, const v1::GetJobRequest& request);

// With the first page.
[[nodiscard]] v1::JobStatus ReadJobStatus(Transaction& tx, std::int64_t id);

// Each has only as many of its first searches as fit in a summary.
[[nodiscard]] v1::ListJobsResponse ListJobs(Transaction& tx, const v1::ListJobsRequest& request);

}  // namespace tunefleet::server
