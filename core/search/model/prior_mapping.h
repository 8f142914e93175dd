#pragma once

#include <vector>

#include "core/search/history.h"
#include "core/search/strategy.h"
#include "core/space/space.h"

namespace tunefleet {

// A prior's trials, put in terms of another space's parameters.
struct MappedPrior {
  std::vector<Outcome> outcomes;  // Best first, each point once. They may break constraints.
  std::vector<bool> unknown;  // The parameters of which the prior says nothing; their index is 0.
};

// A number that a parameter lacks becomes its nearest value. A trial is left out if it has a word
// that the parameter lacks, or if it failed with a value that had to be changed.
[[nodiscard]] MappedPrior MapPrior(const Prior& prior, const std::vector<Parameter>& parameters);

}  // namespace tunefleet
