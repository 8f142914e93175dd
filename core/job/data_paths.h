#pragma once

#include <string>
#include <vector>

#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

struct DataPath {
  std::string path;   // With its placeholders filled in, as v1::DataFile::path has it.
  std::string field;  // The first that names it.
  bool depends_on_config = false;
};

// What the job's `data` must hold: each path that an argument or an expected output can take over
// all workloads and parameter values, once. Throws Error.
[[nodiscard]] std::vector<DataPath> DataPathsOf(const v1::Job& job);

// Only those of arguments whose len() a constraint reads.
[[nodiscard]] std::vector<DataPath> DataPathsOfSpace(const v1::Job& job);

}  // namespace tunefleet
