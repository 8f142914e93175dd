#pragma once

#include <filesystem>
#include <vector>

#include "agent/backends/backend.h"

namespace tunefleet::agent {

// Where a request's headers are looked for, in order: the source's own folder, then its
// `include_dirs`. Each is absolute, or relative to the request's `folder`.
[[nodiscard]] std::vector<std::filesystem::path> HeaderSearchPath(const CompileRequest& request);

// Makes `folder` the process's working folder for a while, for compilers that run in-process. An
// empty path changes nothing.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::filesystem::path& folder);
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder();

 private:
  std::filesystem::path before_;
};

}  // namespace tunefleet::agent
