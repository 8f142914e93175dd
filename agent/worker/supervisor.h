#pragma once

#include <filesystem>

namespace tunefleet::agent {

// Forks, and returns only in the child. The parent stays behind as its supervisor, which runs none
// of the users' code and so can be trusted to clean up. When the child ends, or on SIGTERM, which
// also comes when the agent dies, it kills every descendant, those that left the group or the
// session included. Then it removes `folder` and ends as the child did. The child gets the
// isolation that the agent has handed to this process.
void ForkUnderSupervisor(const std::filesystem::path& folder);

}  // namespace tunefleet::agent
