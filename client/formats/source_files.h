#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/field.h"
#include "client/formats/job_folder.h"
#include "tunefleet/v1/job.pb.h"

// Copies sources from the disk into a job. All throw Error.
namespace tunefleet::formats {

// A path as the job file writes it, and where.
struct WrittenPath {
  std::string text;
  Field field;
};

struct KernelPaths {
  std::vector<WrittenPath> files;
  std::optional<std::string> source;  // In place of `files`.
  std::vector<WrittenPath> include_dirs;
  std::vector<WrittenPath> headers;
};

// Sets the kernel's sources, include_dirs and files; its language is set already. The tree's root
// is the job's folder, or the nearest above all that was gathered.
void GatherKernelFiles(const KernelPaths& paths, const Field& section, const JobFolder& folder,
                       v1::Kernel& kernel);

// Sets the command's files. One from outside the job's folder goes to the root, under its own name.
void GatherCommandFiles(const std::vector<WrittenPath>& paths, const JobFolder& folder,
                        v1::Command& command);

}  // namespace tunefleet::formats
