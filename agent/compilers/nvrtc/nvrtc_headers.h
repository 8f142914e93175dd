#pragma once

#include <vector>

#include "agent/compilers/standard_headers.h"

namespace tunefleet::agent {

// StandardHeadersFor, with what libcu++ can supply.
[[nodiscard]] std::vector<StandardHeader> NvrtcHeadersFor(const CompileRequest& request);

}  // namespace tunefleet::agent
