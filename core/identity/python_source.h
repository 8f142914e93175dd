#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/identity/include_walk.h"
#include "tunefleet/v1/job.pb.h"

// Finds the part of a Python program that a function rests on, without running any of it. Only that
// part is hashed, and only that part is run. So what the scan misses is an error of the compiler's,
// and never a change that the hash overlooks.
namespace tunefleet {

struct PythonModule {
  std::string path;
  std::string import_name;  // The path as its first import implies it. Empty for the first module.
  std::string text;         // With an empty line in place of each that is not needed.
  std::string tokens;       // A line for each needed statement, without comments and spacing.
};

// The module at `source`, which `files` must have, and then those of `files` that it needs.
[[nodiscard]] std::vector<PythonModule> ModulesNeededBy(const std::string& function,
                                                        const std::string& source,
                                                        FileFinder& files);

// The same for a kernel's files. Throws Error if its first source is not among them.
[[nodiscard]] std::vector<PythonModule> PythonModulesOf(const v1::Kernel& kernel,
                                                        const std::string& function);

// The relative paths of all files that the imports in `text` might mean.
[[nodiscard]] std::vector<std::string> ImportedPaths(std::string_view text);

}  // namespace tunefleet
