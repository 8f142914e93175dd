#pragma once

#include <string>

#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// Plan::SetupKey has a record for what each of a job's fields resolves to. This stands in for the
// fields that have none, so that a new one counts from the day that it is added to the proto.
//
// Empty unless `job` sets such a field. Otherwise a digest of all in the job that may bear on a
// trial, as it was written.
[[nodiscard]] std::string KeyOfUnresolvedFields(const v1::Job& job);

}  // namespace tunefleet
