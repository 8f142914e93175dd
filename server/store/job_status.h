#pragma once

#include <cstdint>

#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

// Jobs as clients see them.
namespace tunefleet::server {

// Throws kNotFound.
[[nodiscard]] v1::JobStatus ReadJobStatus(Transaction& tx, std::int64_t id);

[[nodiscard]] v1::ListJobsResponse ListJobs(Transaction& tx, const v1::ListJobsRequest& request);

}  // namespace tunefleet::server
