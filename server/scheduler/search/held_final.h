#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/search/standings.h"
#include "server/scheduler/search/verdict.h"
#include "server/store/finals.h"

namespace tunefleet::server {

// What else a final is judged by.
struct FinalContext {
  Seating seating;
  // The search's failed trials of the contenders. A config that was wrong once cannot win.
  std::vector<StoredTrial> failures;
  bool is_replay = false;  // In a search's first final, a time-out may be the node's fault.
};

// A final's report, judged against the stored bests.
class HeldFinal {
 public:
  // `held` has a report. `setting` must outlive this.
  HeldFinal(const SearchSetting& setting, const Space& space, const Standings& standings,
            const StoredFinal& held, FinalContext context);

  [[nodiscard]] const std::vector<Seat>& seats() const { return seating_.seats; }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }
  // The baseline's comes first.
  [[nodiscard]] const std::vector<Showing>& showings() const { return showings_; }
  [[nodiscard]] const std::vector<Finalist>& finalists() const { return finalists_; }

  // Whether some best would get another config.
  [[nodiscard]] bool ChangesAConfig() const;

  // Whether some contender failed for a cause that may not be its own.
  [[nodiscard]] bool HasGaps() const;

  // Why nothing should be published, if the outputs that all were held to are in doubt.
  [[nodiscard]] std::optional<std::string> FindDoubt() const;

  // Publishes the winner, which there must be, and puts the outcome in `status`. Throws Conflict if
  // a best has changed since the seats were read.
  void Conclude(Transaction& tx, v1::SearchStatus& status) const;

  // Records where its contenders failed and where its winner passed, and withdraws the bests that
  // it has found wrong. Call it once the search has been saved.
  void RecordEvidence(Transaction& tx) const;

 private:
  void DistrustUncheckedBests();
  [[nodiscard]] std::optional<std::string> FindDoubtFromStoredBests() const;

  const SearchSetting& setting_;
  Seating seating_;
  std::vector<Showing> showings_;
  Scorer scorer_;
  std::vector<Finalist> finalists_;
  FinalRules rules_;
  Verdict verdict_;
};

}  // namespace tunefleet::server
