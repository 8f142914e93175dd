#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/job/warnings.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet::client {

// How much of what a job file names is needed.
enum class JobFileMode : std::uint8_t {
  kSpace,  // For FirstSpaceOf. It needs no kernel, and reads none.
  kHash,   // For KernelHash: the kernel's sources and headers, but no data or reference.
  kFull,   // For Plan and for submitting.
};

struct JobFile {
  // `error` with the place in this file that its field points to, and without a field:
  //
  //   job.yaml:7: constraint "blok_x <= 1024": unknown name "blok_x"; did you mean "block_x"?
  //
  // For errors from Plan, and for those that the server sends back.
  [[nodiscard]] Error Locate(const Error& error) const;

  std::filesystem::path path;  // As given.
  v1::Job job;
  std::map<std::string, std::filesystem::path> blobs;  // The local file for each data digest.
  std::map<std::string, int, std::less<>> lines;       // By field, counted from 1.

  // Only T1 files have these.
  std::filesystem::path kernel_file;                  // Where its one source was found.
  std::map<std::string, std::string> computed_blobs;  // By digest: data that is in no file.
  std::vector<Warning> warnings;                      // What the file asks for in vain.
};

// Reads a job file in YAML or JSON (docs/job-file.md) or a T1 file (docs/t1.md), and the files that
// it names. It checks the file's form; Plan checks its meaning. Throws Error, kInvalidArgument,
// that is already located.
[[nodiscard]] JobFile ReadJobFile(const std::filesystem::path& path,
                                  JobFileMode mode = JobFileMode::kFull);

// The same, as if the file at `path` held `text`.
[[nodiscard]] JobFile ParseJobFile(std::string_view text, const std::filesystem::path& path,
                                   JobFileMode mode = JobFileMode::kFull);

}  // namespace tunefleet::client
