#pragma once

#include <string>
#include <vector>

#include "agent/compilers/standard_headers.h"

namespace tunefleet::agent {

// hiprtc has HIP's device functions built in, but finds none of the headers by which sources ask
// for them, and its built-in part clashes with the node's C and C++ libraries. These headers and
// options let it take the #include lines that hipcc takes. Call it from within the request's
// folder.
[[nodiscard]] std::vector<StandardHeader> HipHeadersFor(const CompileRequest& request);

// They come before the job's.
[[nodiscard]] std::vector<std::string> HipHeaderOptions();

}  // namespace tunefleet::agent
