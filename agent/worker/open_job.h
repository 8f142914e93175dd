#pragma once

#include <filesystem>
#include <vector>

#include "agent/backends/kernel.h"
#include "agent/verify/contents.h"
#include "core/base/value.h"
#include "core/job/plan.h"

namespace tunefleet::agent {

// The job that a worker's requests are about.
struct OpenJob {
  // As Plan::Resolve or ResolveReference, but throws a Failure.
  [[nodiscard]] ResolvedConfig Resolve(const Values& config, const Values& workload,
                                       const Values& limits, bool reference) const;

  Plan plan;
  std::filesystem::path folder;
  std::filesystem::path reference_folder;
  BlobPaths blobs;
};

// `step` in a backend's terms. Its arguments still lack their buffers.
[[nodiscard]] Step ToStep(const ResolvedStep& step, const std::vector<ResolvedArgument>& arguments);

}  // namespace tunefleet::agent
