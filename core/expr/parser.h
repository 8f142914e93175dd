#pragma once

#include "core/expr/program.h"

namespace tunefleet::expr {

// The tree of `source.text`. It points into `source`, to which string literals are added. Throws
// Error with only the cause.
[[nodiscard]] Node Parse(Source& source);

}  // namespace tunefleet::expr
