#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/search/leaderboard.h"
#include "server/scheduler/search/verdict.h"
#include "server/store/finals.h"

namespace tunefleet::server {

// What else a final is judged by.
struct FinalEvidence {
  StoredBests stored_bests;
  std::optional<StoredBests> second_bests{};  // In the profile of a second objective.
  // The search's failed trials of the contenders. A config that was wrong once cannot win.
  std::vector<StoredTrial> failures;
  bool is_replay = false;  // In a search's first final, a time-out may be the node's fault.
};

// A final's report, judged against the stored bests.
class JudgedFinal {
 public:
  // `held` has a report. `context` must outlive this.
  JudgedFinal(const SearchContext& context, const Space& space, const Leaderboard& leaderboard,
              const StoredFinal& held, FinalEvidence known);

  [[nodiscard]] const std::vector<WorkloadBests>& workload_bests() const {
    return stored_bests_.workload_bests;
  }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }
  // The baseline's comes first.
  [[nodiscard]] const std::vector<MeasuredConfig>& measured_configs() const {
    return measured_configs_;
  }
  [[nodiscard]] const std::vector<Finalist>& finalists() const { return finalists_; }

  // The same final, judged by the job's second objective. Null if there is none.
  [[nodiscard]] const JudgedFinal* second_end() const { return second_end_.get(); }

  // Whether some best would get another config.
  [[nodiscard]] bool ChangesAConfig() const;

  // Whether some contender failed for a cause that may not be its own.
  [[nodiscard]] bool HasGaps() const;

  // Why nothing should be published, if the outputs that all were held to are in doubt.
  [[nodiscard]] std::optional<std::string> FindDoubt() const;

  // Publishes the winner, which there must be, and the second objective's, and puts the outcome in
  // `status`. Throws Conflict if a best has changed since the stored bests were read.
  void Conclude(Transaction& tx, v1::SearchStatus& status) const;

  // Records where its contenders failed and where its winner passed, and withdraws the bests that
  // it has found wrong. Call it once the search has been saved.
  void RecordEvidence(Transaction& tx) const;

 private:
  void Score(const MeasuredConfig& measured, const Leaderboard& leaderboard,
             Finalist& finalist) const;
  void DistrustUncheckedBests();
  void Publish(Transaction& tx, v1::SearchStatus& status) const;
  void ConcludeFront(Transaction& tx, v1::SearchStatus& status) const;
  [[nodiscard]] std::optional<std::string> FindDoubtFromStoredBests() const;

  const SearchContext& context_;
  StoredBests stored_bests_;
  std::vector<MeasuredConfig> measured_configs_;
  Scorer scorer_;
  std::vector<Finalist> finalists_;
  FinalRules rules_;
  Verdict verdict_;
  std::unique_ptr<const SearchContext> second_context_;
  std::unique_ptr<const JudgedFinal> second_end_;
};

}  // namespace tunefleet::server
