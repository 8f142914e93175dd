#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace tunefleet {

// The children of `root`, their children and so on, whatever their group or session.
[[nodiscard]] std::vector<pid_t> Descendants(pid_t root);

struct TreeState {
  std::uint64_t resident_bytes = 0;  // Without mapped files, which the system can take back.
  bool stopped = false;              // One of them is stopped by a signal or a debugger.
};

// Of the descendants of `root` together.
[[nodiscard]] TreeState InspectDescendants(pid_t root);

}  // namespace tunefleet
