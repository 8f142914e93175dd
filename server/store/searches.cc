#include "server/store/searches.h"

#include "server/store/codec.h"
#include "server/store/faults.h"
#include "server/store/watching.h"

namespace tunefleet::server {

void InsertSearches(Transaction& tx, std::int64_t job_id, const std::vector<NewSearch>& searches) {
  std::vector<Params> rows;
  rows.reserve(searches.size());
  for (const NewSearch& search : searches) {
    rows.push_back({job_id, search.target_id, search.group_index, Stored(search.status),
                    search.status.trials().planned()});
  }
  tx.Insert("searches (job_id, target_id, group_index, search_status, planned_trials)",
            std::move(rows), "ON CONFLICT DO NOTHING");
}

std::vector<SearchHead> ReadSearchHeads(Transaction& tx, std::int64_t job_id) {
  std::vector<SearchHead> searches;
  for (const Row& row :
       tx.Query("SELECT id, target_id, group_index, state, coalesce(planned_trials, 0) AS planned,"
                " state NOT IN ('queued', 'searching', 'final') AS ended FROM searches"
                " WHERE job_id = $1 ORDER BY target_id, group_index",
                {job_id})) {
    searches.push_back({.id = row.Int("id"),
                        .target_id = row.Int("target_id"),
                        .group_index = row.SmallInt("group_index"),
                        .planned_trials = row.Int("planned"),
                        .started = row.Text("state") != "queued",
                        .ended = row.Bool("ended")});
  }
  return searches;
}

StartedSearch StartSearch(Transaction& tx, std::int64_t id) {
  const Row row =
      tx.Query(
            "UPDATE searches SET start_time = coalesce(start_time, now()),"
            " state = CASE state WHEN 'queued' THEN 'searching' ELSE state END WHERE id = $1"
            " RETURNING job_id, state, search_status, baseline, start_time, now()",
            {id})
          .at(0);
  tx.Query(
      "UPDATE jobs SET state = 'running', start_time = now() WHERE id = $1 AND state = 'queued'",
      {row.Int("job_id")});
  StartedSearch search{.status = MessageIn<v1::SearchStatus>(row, "search_status"),
                       .baseline = std::nullopt,
                       .start_time = row.Time("start_time"),
                       .age = row.Time("now") - row.Time("start_time"),
                       .is_new = row.Time("now") == row.Time("start_time")};
  search.status.set_id(id);
  search.status.set_state(EnumIn<v1::SearchState>(row, "state"));
  if (row.Has("baseline")) search.baseline = ValuesIn(row, "baseline");
  return search;
}

void SaveSearch(Transaction& tx, std::int64_t job_id, const v1::SearchStatus& status) {
  tx.Query("UPDATE searches SET state = $2, search_status = $3 WHERE id = $1",
           {status.id(), ToWord(status.state()), Stored(status)});
  ShowSearchInViews(tx, status);
  if (status.state() == v1::SEARCH_STATE_SUCCEEDED || status.state() == v1::SEARCH_STATE_FAILED) {
    WithdrawFailedBests(tx, status.id());
  }
  tx.Announce(Topic::kStatus, job_id);
}

void SaveBaseline(Transaction& tx, std::int64_t search_id, const Values& baseline,
                  std::optional<std::int64_t> default_of) {
  tx.Query("UPDATE searches SET baseline = $2, default_baseline_of = $3 WHERE id = $1",
           {search_id, ToJsonText(baseline), default_of});
}

std::vector<Values> ReadDefaultBaselines(Transaction& tx, std::int64_t problem_id) {
  std::vector<Values> baselines;
  for (const Row& row :
       tx.Query("SELECT baseline::text FROM searches"
                " WHERE default_baseline_of = ANY(alike_problems(ARRAY[$1::bigint]))"
                " AND state <> 'failed'"
                " GROUP BY 1 ORDER BY max(id) DESC LIMIT 64",
                {problem_id})) {
    baselines.push_back(ValuesIn(row, "baseline"));
  }
  return baselines;
}

}  // namespace tunefleet::server
