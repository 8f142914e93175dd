#pragma once

#include <cstddef>
#include <vector>

#include "core/search/model/encoding.h"
#include "core/search/proposer.h"

namespace tunefleet {

// A random config, tried or not, that leans towards powers of two.
[[nodiscard]] Point DrawRegular(const SearchContext& search, const Encoding& encoding);

// Configs for the model to rate, in a random order: all that are untried if there are at most
// `size`, else `size` draws, of which half lean towards powers of two.
[[nodiscard]] std::vector<Point> DrawCandidates(const SearchContext& search,
                                                const Encoding& encoding, std::size_t size);

}  // namespace tunefleet
