#pragma once

#include <filesystem>
#include <span>

namespace tunefleet::agent {

// Runs a command of a whole program under a supervisor, which removes `folder` and ends as the
// command does. `words` are NAME=VALUE variables for the command alone, "--", and its arguments,
// and a null pointer follows them. If it cannot be started, the cause is written to kChannelFd.
[[noreturn]] void RunSupervisedCommand(const std::filesystem::path& folder, std::span<char*> words);

}  // namespace tunefleet::agent
