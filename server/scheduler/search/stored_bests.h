#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/lookup/config_filter.h"
#include "server/scheduler/search/search_context.h"
#include "server/store/bests.h"

namespace tunefleet::server {

// Another best for the same problem and key: another name's, another owner's, or a shared winner.
struct Rival {
  v1::Best best;
  bool is_own = false;     // It has the job's owner.
  bool is_senior = false;  // Its owner is another, and came first.
  bool may_yield = true;   // It is not senior, or the job checks as strictly as its own does.
  bool contends = false;   // The job can run it, and there is room for it in the final.
};

// What is stored for one workload.
struct WorkloadBests {
  CurrentBest current;
  bool admitted = false;           // The rules of the series' newest job allow the stored config.
  bool contends = false;           // The job can run it too, and there is room for it in the final.
  bool outdated = false;           // The stored best has another launch or other constraints.
  std::optional<Breach> breach{};  // Of those rules' requirements, by its stored metrics.
  std::vector<Rival> rivals{};
  std::optional<v1::Best> superseded{};  // That of the problem which the job's name posed before.
};

// The stored bests of a search's workloads, as they are now, and the job's series.
struct StoredBests {
  v1::Series series;
  std::vector<WorkloadBests> workload_bests;
};

[[nodiscard]] StoredBests ReadStoredBests(Transaction& tx, const SearchContext& context);

// Those in the profile of the job's second objective, if it has one.
[[nodiscard]] std::optional<StoredBests> ReadSecondBests(Transaction& tx,
                                                         const SearchContext& context);

// Whether the search's bests are stored as shared winners.
[[nodiscard]] bool IsShared(const SearchContext& context);

}  // namespace tunefleet::server
