#pragma once

#include "client/formats/field.h"
#include "client/formats/job_folder.h"
#include "tunefleet/v1/job.pb.h"

// The parts of a job file that name source files. All throw Error.
namespace tunefleet::formats {

// With a null `folder` these check the keys alone, and read no file.

[[nodiscard]] v1::Kernel ReadKernel(const Field& section, const JobFolder* folder);

// A reference with no `file` or `source` is another entry point of the job's kernel. One with
// files of its own has the kernel's `entry` and `include_dirs` unless it names others.
[[nodiscard]] v1::Kernel ReadReferenceKernel(const Field& section, const Field& kernel_section,
                                             const JobFolder* folder);

[[nodiscard]] v1::Command ReadCommand(const Field& section, const v1::Job& job,
                                      const JobFolder* folder);

}  // namespace tunefleet::formats
