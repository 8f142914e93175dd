#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/job/resolved.h"

// A buffer whose views say that a kernel writes only parts of it.
namespace tunefleet::agent {

// Some of a buffer's elements.
struct Part {
  std::string name;  // Of the view. Empty for a gap between views.
  std::size_t first = 0;
  std::size_t count = 0;
};

// These are about the buffer at `position`, which the job describes as `given`.

// Its outputs and the gaps between them. Nothing if it is one output as a whole.
[[nodiscard]] std::vector<Part> ComparedParts(const std::vector<ResolvedArgument>& arguments,
                                              std::size_t position, const v1::Argument& given);

// What no kernel may change.
[[nodiscard]] std::vector<Part> ReadOnlyParts(const std::vector<ResolvedArgument>& arguments,
                                              std::size_t position, const v1::Argument& given);

[[nodiscard]] std::string KeyOfParts(const std::vector<Part>& parts);

}  // namespace tunefleet::agent
