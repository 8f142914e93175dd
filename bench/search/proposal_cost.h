#pragma once

#include <cstddef>

namespace tunefleet::bench {

// In CPU time, of one `auto` search.
struct ProposalCost {
  double mean_ms = 0;
  double slowest_ms = 0;
  double takeover_ms = 0;  // Telling a new strategy all the trials, and its first proposal.
  double peak_mb = 0;      // Of the whole process, so far.
};

// On a bumpy bowl of `parameters` parameters with the values 1 to 10.
[[nodiscard]] ProposalCost MeasureProposals(std::size_t parameters, std::size_t trials);

}  // namespace tunefleet::bench
