#pragma once

#include <filesystem>

namespace tunefleet {

// Makes `folder` the process's working folder for a while, for compilers that run in-process. An
// empty path changes nothing. Throws Error.
class WorkingFolder {
 public:
  explicit WorkingFolder(const std::filesystem::path& folder);
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;
  ~WorkingFolder();

 private:
  std::filesystem::path before_;
};

}  // namespace tunefleet
