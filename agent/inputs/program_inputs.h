#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "agent/inputs/file_search.h"

namespace tunefleet::agent {

// Of a whole program's build, or of one run.
struct ProgramCommands {
  std::vector<std::vector<std::string>> commands;
  std::map<std::string, std::string> environment{};  // The job's.
  std::filesystem::path folder{};  // For a build: holds its sources, and what it has made.
};

// The node's code that a whole program shows signs of using. Its build tool does not tell us, so
// this goes by the paths, libraries and programs that its commands and its text files name (among
// them the dependency files that the build left), by its #include lines, and by the libraries that
// its binaries load. Data files are left out, since they cannot be told from logs.
[[nodiscard]] FileSearches FindProgramInputs(const ProgramCommands& program,
                                             const NodeVariables& variables);

}  // namespace tunefleet::agent
