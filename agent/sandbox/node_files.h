#pragma once

#include "agent/sandbox/environment.h"
#include "platform/system/isolation.h"

namespace tunefleet::agent {

// Adds to `given` what every job may read: the system, our programs, and the software that the
// jobs' `variables` name. It also hides what is private within those: the home folder, and what
// not all may read in /etc; but not a path that `given` opens by name.
[[nodiscard]] Isolation ChooseNodeFiles(const Variables& variables, Isolation given);

}  // namespace tunefleet::agent
