#pragma once

#include <string>
#include <vector>

#include "agent/compilers/compiler.h"
#include "platform/device/cuda/nvrtc_api.h"

namespace tunefleet::agent {

// NVRTC's options for a request on a card of `architecture`. A job's options are often copied from
// an nvcc command line, so those that concern only host code are left out, and so is an
// architecture that is another card's. Folders are relative to the request's `folder`.
[[nodiscard]] std::vector<std::string> NvrtcOptions(const NvrtcApi& nvrtc,
                                                    const std::string& architecture,
                                                    const CompileRequest& request);

// A job's options without `-std`, which leaves NVRTC at its default of C++17.
[[nodiscard]] std::vector<std::string> WithoutDialect(const std::vector<std::string>& options);

}  // namespace tunefleet::agent
