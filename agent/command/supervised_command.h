#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/job/resolved.h"
#include "platform/system/capture.h"
#include "platform/system/confinement.h"

namespace tunefleet::agent {

struct SupervisedRun : Captured {
  bool out_of_memory = false;  // It was killed for passing Confinement::memory_bytes.
};

// Runs `command` in `working_dir`, with a TMPDIR of its own. Both lie in `scratch`, which is all
// that it may write if it is isolated. All that it starts ends with it, or with the agent, whatever
// its process group: ninja and mpirun make their own. Throws kFailedPrecondition if it cannot be
// started, and kCancelled after `capture.stop`.
[[nodiscard]] SupervisedRun RunSupervised(const CommandLine& command,
                                          const Confinement& confinement,
                                          const std::map<std::string, std::string>& environment,
                                          const std::filesystem::path& working_dir,
                                          const std::filesystem::path& scratch,
                                          CaptureOptions capture);

}  // namespace tunefleet::agent
