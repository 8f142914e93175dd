#pragma once

#include <string_view>

#include "agent/backends/kernel.h"

// GCC passes a word of a small struct as an integer if it has an unnamed bit-field, but leaves such
// fields out of its debug information. So they are inferred.
namespace tunefleet::agent {

// True if a word of `record`, which has at most 16 bytes, has room for one and no integer besides.
[[nodiscard]] bool HasRoomForUnnamedBits(const KernelParameter& record);

// True if `record` has more padding than its members' alignment explains.
[[nodiscard]] bool HasUnexplainedPadding(const KernelParameter& record);

// True if the first braces of `source`, from its `line` on, seem to hold one.
[[nodiscard]] bool DeclaresUnnamedBits(std::string_view source, std::size_t line);

}  // namespace tunefleet::agent
