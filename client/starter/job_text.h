#pragma once

#include "client/starter/starter.h"
#include "client/starter/study.h"

namespace tunefleet::starter {

// Fills in all of `job` but what its check gives. `compiler` may be empty.
void WriteJob(const Study& study, const Request& request, std::string_view compiler, FirstJob& job);

}  // namespace tunefleet::starter
