#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "server/scheduler/search/judged_final.h"

namespace tunefleet::server {

// Takes a search from its last trial to its end. Each call goes as far as it can without an agent,
// and leaves the search in the state that it returns: in its final, succeeded or failed. Between
// calls it keeps nothing.
class FinalRound {
 public:
  // The arguments must outlive it.
  FinalRound(Database& database, const SearchContext& context, const Space& space,
             Leaderboard& leaderboard)
      : database_(database), context_(context), space_(space), leaderboard_(leaderboard) {}

  // Queues a final, unless one on the same trials has settled the matter already.
  [[nodiscard]] v1::SearchStatus Open(const v1::SearchStatus& status,
                                      std::chrono::nanoseconds search_time);

  // Stores which contenders failed in the final that has been held. False if none did, and none
  // broke a requirement.
  bool Overturn();

  // Judges the final that has been held. If that settles nothing, it queues another.
  [[nodiscard]] v1::SearchStatus Close(const v1::SearchStatus& status);

 private:
  [[nodiscard]] std::string Key() const;
  // Empty if no config may win. `second_bests` are those of a second objective.
  [[nodiscard]] v1::FinalWork ChooseWork(const std::vector<WorkloadBests>& workload_bests,
                                         const std::vector<WorkloadBests>& second_bests,
                                         std::chrono::nanoseconds search_time) const;
  void QueueFinal(Transaction& tx, const v1::FinalWork& work, v1::SearchStatus& status) const;
  [[nodiscard]] JudgedFinal JudgeFinal(Transaction& tx, const StoredFinal& stored,
                                       bool is_replay) const;
  // Contenders that failed in the final count as failed from now on, in every search. Returns them.
  std::vector<Values> OverturnFailures(Transaction& tx, const JudgedFinal& judged) const;
  [[nodiscard]] v1::SearchStatus Decide(Transaction& tx, const StoredFinal& stored,
                                        const JudgedFinal& judged, v1::SearchStatus status) const;
  [[nodiscard]] bool IsSettled(const JudgedFinal& judged, bool may_have_gaps) const;

  Database& database_;
  const SearchContext& context_;
  const Space& space_;
  Leaderboard& leaderboard_;
};

}  // namespace tunefleet::server
