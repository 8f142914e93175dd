#pragma once

#include <string>
#include <vector>

namespace tunefleet::agent {

// A job's options, sorted by where they may go. nvcc hands its command line to a shell, and has
// options that run any program or write any file. A GPU job has no right to either, so only the
// options that are known here are taken, and free text never gets onto that command line.
struct NvccOptions {
  // Leaves out those for host code and linking. Throws Error (kInvalidArgument) for any other that
  // is not known to be harmless.
  NvccOptions(const std::vector<std::string>& options, std::string cards_architecture);

  std::string architecture;
  std::vector<std::string> words;  // For nvcc. No shell would change them.

  // For the preprocessor.
  std::vector<std::string> macros;  // "-DNAME=value" and "-UNAME".
  std::vector<std::string> folders;
  std::vector<std::string> system_folders;
  std::vector<std::string> first_includes;
};

}  // namespace tunefleet::agent
