#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::server {

struct NewSearch {
  std::int64_t target_id = 0;
  int group_index = 0;
  v1::SearchStatus status;
};

// Leaves out those that the job has already.
void InsertSearches(Transaction& tx, std::int64_t job_id, const std::vector<NewSearch>& searches);

struct SearchHead {
  std::int64_t id = 0;
  std::int64_t target_id = 0;
  int group_index = 0;
  std::int64_t planned_trials = 0;
  bool started = false;
  bool ended = false;
};

// By target, and then in the order of the job's groups.
[[nodiscard]] std::vector<SearchHead> ReadSearchHeads(Transaction& tx, std::int64_t job_id);

struct StartedSearch {
  v1::SearchStatus status;  // With its id and state.
  std::optional<Values> baseline;
  std::chrono::system_clock::time_point start_time;  // By the database's clock.
  std::chrono::nanoseconds age{};
  bool is_new = false;  // It starts only now.
};

// Starts the search, and its job, unless they have started before.
[[nodiscard]] StartedSearch StartSearch(Transaction& tx, std::int64_t id);

// Stores `status`, with its state, under its id.
void SaveSearch(Transaction& tx, std::int64_t job_id, const v1::SearchStatus& status);

// `default_of` is the problem of the search's first workload, if the job named no baseline.
void SaveBaseline(Transaction& tx, std::int64_t search_id, const Values& baseline,
                  std::optional<std::int64_t> default_of);

// The baselines that searches of this problem chose for themselves and did not fail with, latest
// first.
[[nodiscard]] std::vector<Values> ReadDefaultBaselines(Transaction& tx, std::int64_t problem_id);

}  // namespace tunefleet::server
