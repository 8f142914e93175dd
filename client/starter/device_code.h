#pragma once

#include <string>

#include "client/starter/outline.h"
#include "client/starter/preprocessor.h"

namespace tunefleet::starter {

// CUDA `text` without the functions, declarations and headers of the host, which NVRTC refuses, and
// fit to stand in a YAML block. Empty if it compiles as it is: it has no main, launcher or the
// like.
[[nodiscard]] std::string DeviceCodeOf(const std::string& text, const Preprocessed& source,
                                       const Outline& outline);

}  // namespace tunefleet::starter
