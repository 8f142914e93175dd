#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/job/resolved.h"
#include "platform/system/capture.h"

namespace tunefleet::agent {

// Runs `command` in `working_dir`, with a TMPDIR of its own under `scratch`. All that it starts
// ends with it, or with the agent, whatever its process group: ninja and mpirun make their own.
// Throws kFailedPrecondition if it cannot be started, and kCancelled after `capture.stop`.
[[nodiscard]] Captured RunUnderKeeper(const CommandLine& command,
                                      const std::map<std::string, std::string>& environment,
                                      const std::filesystem::path& working_dir,
                                      const std::filesystem::path& scratch, CaptureOptions capture);

}  // namespace tunefleet::agent
