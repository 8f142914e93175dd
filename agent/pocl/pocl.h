#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tunefleet::agent {

// Exporting a binary makes PoCL compile every kernel once more, for blocks of any shape. So its
// artifacts hold source, and its own cache makes building them again cheap.
[[nodiscard]] inline bool IsPocl(std::string_view toolkit) { return toolkit.starts_with("pocl "); }

// PoCL compiles a kernel again for each different answer. `grid` is in blocks.
[[nodiscard]] std::string PoclShapeKey(const std::array<std::uint64_t, 3>& grid,
                                       const std::array<std::uint64_t, 3>& block);

// A build's log, without the pointers into a temporary file for what came from a macro.
[[nodiscard]] std::string WithoutPoclSpellings(std::string log);

}  // namespace tunefleet::agent
