#pragma once

#include <string>
#include <string_view>

#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// "k1:" and 64 hex digits that name the job's kernel; docs/kernel-hash.md gives the bytes. It reads
// only the job's kernel or command and the entry points of its steps. Throws Error if a source is
// not in the job's files.
[[nodiscard]] std::string KernelHash(const v1::Job& job);

// The same for a kernel on its own, such as a reference.
[[nodiscard]] std::string KernelHash(const v1::Kernel& kernel);

// True for text of that form.
[[nodiscard]] bool IsKernelHash(std::string_view text);

}  // namespace tunefleet
