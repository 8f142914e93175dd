#pragma once

#include <filesystem>
#include <memory>
#include <span>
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

class GuardedBuffer;

// One for each of a config's arguments; null for those without device memory.
using GuardedBuffers = std::span<const std::shared_ptr<GuardedBuffer>>;

// These give a config's parts in a backend's terms. Without `buffers`, they suit only a check of
// the signature.
[[nodiscard]] Argument ToArgument(std::size_t position,
                                  const std::vector<ResolvedArgument>& arguments,
                                  GuardedBuffers buffers);
[[nodiscard]] Step ToStep(const ResolvedStep& step, const std::vector<ResolvedArgument>& arguments,
                          GuardedBuffers buffers = {});

}  // namespace tunefleet::agent
