#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/scheduler/search/search_run.h"

namespace tunefleet::server {

// For `winner: {at_most: K}`: the K configs that serve the workloads of each specialization.
class CoverChoice {
 public:
  // Chooses by the stored trials, confines each unfinished search to the choice, and fails those
  // that it cannot serve. True if the choice is new. It does nothing for other jobs.
  bool Choose(Database& database, std::deque<SearchRun>& searches);

  [[nodiscard]] bool is_chosen() const { return chosen_.has_value(); }

 private:
  std::optional<std::vector<std::set<std::string>>> chosen_;  // For each specialization.
};

// Plan::groups() lists so many with the same `specialize` values in a row.
[[nodiscard]] std::size_t GroupsPerSpecialization(const Plan& plan);

}  // namespace tunefleet::server
