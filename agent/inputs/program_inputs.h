#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// Of a whole program's build, or of one run.
struct ProgramCommands {
  std::vector<std::vector<std::string>> commands;
  std::map<std::string, std::string> environment{};  // The job's.
  std::filesystem::path folder{};  // For a build: holds its sources, and what it has made.
};

// With these, GCC and Clang note in `folder` which headers they read, whoever starts them.
[[nodiscard]] std::map<std::string, std::string> VariablesThatListHeaders(
    const std::filesystem::path& folder);

// Leaves in `folder` what command number `step` printed: make shows its commands as it ran them.
void KeepBuildLog(const std::filesystem::path& folder, std::size_t step, std::string_view log);

// The node's code that a whole program shows signs of using. This goes by the headers that the
// compilers listed and the archives installed with them; by the paths, libraries and programs that
// its commands, its text files and its build's log name; by its #include lines; and by the
// libraries that its binaries load. Data files are left out, since they cannot be told from logs.
[[nodiscard]] FileSearches FindProgramInputs(const ProgramCommands& program,
                                             const NodeVariables& variables);

}  // namespace tunefleet::agent
