#pragma once

#include <filesystem>
#include <vector>

#include "agent/compilers/compiler.h"
#include "agent/inputs/headers.h"

namespace tunefleet::agent {

// Where a request's headers are looked for, in order: the source's own folder, then its
// `include_dirs`. Each is absolute, or relative to the request's `folder`.
[[nodiscard]] std::vector<std::filesystem::path> HeaderSearchPath(const CompileRequest& request);

// The request's source, for a compiler that looks in `default_folders` by itself.
[[nodiscard]] HeaderScanner::Source SourceToScan(const CompileRequest& request,
                                                 Folders default_folders);

// Makes a compilation that failed depend on the headers that its log says are missing.
void AddMissingHeaders(const HeaderScanner::Source& source, Compilation& built);

}  // namespace tunefleet::agent
