#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "client/starter/starter.h"

namespace tunefleet::starter {

struct ConvertedJob {
  FirstJob job;  // It has not been compiled.
  // Right outputs that the T1 file computes, and a job reads: their bytes, by where they belong.
  std::map<std::filesystem::path, std::string> data_files;
};

// A job file for `job_file` with the kernel hash, space, launches, arguments and search of a T1
// file. It writes nothing. Throws Error, kInvalidArgument, if that is no good T1 file.
[[nodiscard]] ConvertedJob ConvertT1(const std::filesystem::path& t1_file,
                                     const std::filesystem::path& job_file);

}  // namespace tunefleet::starter
