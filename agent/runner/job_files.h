#pragma once

#include <string>

#include "agent/runner/staged_job.h"
#include "agent/runner/worker_options.h"

namespace tunefleet::agent {

// Equal for jobs that bring the same code to a node: sources, options, variables, and all text that
// may be put into those. Confined jobs share what was compiled only if it is, since a job's code
// can tamper with its own compilations.
[[nodiscard]] std::string CodeDigest(const v1::Job& job);

// Gives an isolated worker the files of `job`, and the caches of that job's code in place of the
// common ones. Throws Error.
void AdmitToJob(const StagedJob& job, bool runs_opencl, WorkerOptions& options);

}  // namespace tunefleet::agent
