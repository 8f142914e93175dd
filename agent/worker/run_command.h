#pragma once

#include <filesystem>
#include <span>

namespace tunefleet::agent {

// Runs a command of a whole program in `working_dir` under a supervisor, which removes `folder` and
// ends as the command does. `words` are NAME=VALUE variables for the command alone, "--", and its
// arguments, and a null pointer follows them. If it cannot be started, the cause is written to
// kChannelFd.
[[noreturn]] void RunSupervisedCommand(const std::filesystem::path& folder, const char* working_dir,
                                       std::span<char*> words);

// Serves under a supervisor likewise, with these NAME=VALUE variables. They are a job's, and may
// make the loader run its code, so only a process that is already isolated starts with them.
[[noreturn]] void ServeSupervised(const std::filesystem::path& folder, std::span<char*> variables);

}  // namespace tunefleet::agent
