#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "server/scheduler/search/held_final.h"

namespace tunefleet::server {

// Takes a search from its last trial to its end. Each call goes as far as it can without an agent,
// and leaves the search in the state that it returns: in its final, succeeded or failed.
class FinalRound {
 public:
  // The arguments must outlive it.
  FinalRound(Database& database, const SearchSetting& setting, const Space& space,
             Standings& standings)
      : database_(database), setting_(setting), space_(space), standings_(standings) {}

  // Queues a final, unless one on the same trials has settled the matter already.
  [[nodiscard]] v1::SearchStatus Open(const v1::SearchStatus& status,
                                      std::chrono::nanoseconds search_time);

  // Judges the final that has been held. If that settles nothing, it queues another.
  [[nodiscard]] v1::SearchStatus Close(const v1::SearchStatus& status);

 private:
  [[nodiscard]] std::string Key() const;
  // Empty if no config may win.
  [[nodiscard]] v1::FinalWork ChooseWork(const std::vector<Seat>& seats,
                                         std::chrono::nanoseconds search_time) const;
  void QueueFinal(Transaction& tx, const v1::FinalWork& work, v1::SearchStatus& status) const;
  [[nodiscard]] HeldFinal JudgeFinal(Transaction& tx, const StoredFinal& stored,
                                     bool is_replay) const;
  // Contenders that failed in the final count as failed from now on, in every search.
  void DropFailures(const HeldFinal& held);
  void OverturnFailures(Transaction& tx, const HeldFinal& held) const;
  [[nodiscard]] bool IsSettled(const HeldFinal& held) const;

  Database& database_;
  const SearchSetting& setting_;
  const Space& space_;
  Standings& standings_;
  std::chrono::nanoseconds search_time_{};
  int finals_held_ = 0;
};

}  // namespace tunefleet::server
