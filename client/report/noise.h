#pragma once

#include <optional>

#include "client/report/shown_search.h"

namespace tunefleet::client {

// Whether `contender` is behind the winner by more than the noise, by the rule of a final. Nothing
// if there is no winner, or the goal's noise is not known.
[[nodiscard]] std::optional<bool> IsClearlyBehind(const ShownSearch& search,
                                                  const ShownTrial& contender);

// Whether `slow` is the slower even at the unkind ends of both intervals. Neither has failed.
[[nodiscard]] bool AreIntervalsApart(const ShownSearch& search, const ShownTrial& quick,
                                     const ShownTrial& slow);

}  // namespace tunefleet::client
