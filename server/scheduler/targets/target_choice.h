#pragma once

#include <string>
#include <vector>

#include "server/scheduler/targets/fleet_view.h"
#include "server/store/problems.h"

namespace tunefleet::server {

struct TargetChoice {
  std::vector<StoredTarget> targets;
  std::vector<std::string> notes;      // For the user.
  std::vector<std::string> unmatched;  // Patterns.
};

// The connected targets that match `patterns` and can run a job with `needs`. The empty pattern
// stands for every GPU model, or else the CPU. Where a device can be reached through several
// toolkits, it is the preferred one unless the pattern names another.
[[nodiscard]] TargetChoice ChooseTargets(const FleetView& fleet, const Capabilities& needs,
                                         const std::vector<std::string>& patterns);

// "an agent that can run this job on a target like ...".
[[nodiscard]] std::string DescribeAwaited(const std::vector<std::string>& unmatched);

// The refusal for patterns that nothing matched. It lists what there is.
[[nodiscard]] Error NoSuchTarget(const FleetView& fleet, const Capabilities& needs,
                                 const std::vector<std::string>& unmatched);

}  // namespace tunefleet::server
