#pragma once

#include <cstddef>

namespace tunefleet::bench {

// In CPU time, of one `auto` search.
struct ProposalCost {
  double mean_ms = 0;
  double slowest_ms = 0;
  double start_ms = 0;     // Counting the space, and the first proposal.
  double takeover_ms = 0;  // Telling a new strategy all the trials, and its first proposal.
  double peak_mb = 0;      // Of the whole process, so far.
};

// A search of a bumpy bowl, whose parameters have the values 1 to 10.
struct BowlSearch {
  std::size_t parameters = 6;
  bool paired = false;  // A constraint ties each parameter to the next.
  std::size_t trials = 200;
  std::size_t priors = 0;  // Of 200 trials each.
};

[[nodiscard]] ProposalCost MeasureProposals(const BowlSearch& search);

}  // namespace tunefleet::bench
