#pragma once

#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// The job with the comments and the layout taken out of its kernel's and its reference's files. Two
// jobs that are then equal compile to the same code, apart from line numbers in diagnostics. What
// might matter stays: the lines, if the code asks for __LINE__; the spaces, if a macro makes
// strings of them; and all, if compilers could read a file in different ways. A command stays as it
// is.
//
// The KernelHash of the result is the job's "code key". It is for comparing, and is never compiled.
[[nodiscard]] v1::Job WithoutLayout(v1::Job job);

}  // namespace tunefleet
