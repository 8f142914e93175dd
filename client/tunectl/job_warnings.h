#pragma once

#include <span>

#include "client/formats/job_file.h"
#include "core/job/warnings.h"

namespace tunefleet::client {

// "job.yaml:7: warning: ..." on stderr, for each.
void RemarkOnWarnings(const JobFile& file, std::span<const Warning> warnings);

}  // namespace tunefleet::client
