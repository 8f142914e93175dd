#pragma once

#include <cstddef>
#include <span>

#include "core/job/resolved.h"

namespace tunefleet::agent {

// The draws of Random(fill.seed), one after the other. A float that rounding takes out of the
// range is drawn again. Users' expected files may rest on this sequence.
void FillRandomly(ElementType type, const RandomContents& fill, std::span<std::byte> data);

}  // namespace tunefleet::agent
