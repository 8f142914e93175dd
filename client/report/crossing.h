#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "client/report/shown_search.h"

namespace tunefleet::client {

// How each search's winner did in the other searches, as far as those tried it.
struct Crossing {
  static constexpr std::size_t kMostConfigs = 26;

  struct Row {
    std::optional<std::size_t> own_config;  // Its winner, unless that is beyond kMostConfigs.
    const ShownTrial* own = nullptr;        // The winner's trial, if there is a winner.
    std::vector<const ShownTrial*> trials;  // One for each of `configs`; null if it was not tried.
  };

  std::vector<Values> configs;  // The winners, each once. Of too many, the commonest.
  std::vector<Row> rows;        // One for each search.
};

// The result points into the searches.
[[nodiscard]] Crossing CrossWinners(const std::vector<const ShownSearch*>& searches);

// The winner's trial, which is what other trials are fairly compared with. A stored best may win
// without one, and then it is its run in the final. Null if there is no winner.
[[nodiscard]] const ShownTrial* TrialOfWinner(const ShownSearch& search);

// The value of a trial that has one, to be compared with that of TrialOfWinner. The final is the
// better evidence, so a finalist is as far from the winner as it was there.
[[nodiscard]] double SettledValue(const ShownSearch& search, const ShownTrial& trial,
                                  const ShownTrial& winners_trial);

}  // namespace tunefleet::client
