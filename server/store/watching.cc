#include "server/store/watching.h"

#include "server/store/codec.h"
#include "tunefleet/v1/job_status.pb.h"

namespace tunefleet::server {
namespace {

// The winner need not be the first finalist: a tie keeps the stored best.
const v1::Contender* FindWinningFinalist(const v1::SearchStatus& status) {
  if (status.results().empty()) return nullptr;
  const Values winner = FromProto(status.results(0).config());
  for (const v1::Contender& finalist : status.finalists()) {
    if (FromProto(finalist.config()) == winner) return &finalist;
  }
  return nullptr;
}

}  // namespace

Census TakeCensus(Transaction& tx) {
  const Row row =
      tx.Query(
            "WITH present AS (SELECT id FROM agents"
            "  WHERE server_id IS NOT NULL AND expire_time > now())"
            " SELECT * FROM"
            " (SELECT count(*) AS servers FROM servers WHERE expire_time > now()) s,"
            " (SELECT count(*) AS agents FROM present) a,"
            " (SELECT count(*) AS devices, count(working.agent_id) AS devices_with_work"
            "  FROM agent_devices d JOIN present ON present.id = d.agent_id"
            "  LEFT JOIN (SELECT DISTINCT agent_id, device_index FROM leases) working"
            "   USING (agent_id, device_index)) d,"
            " (SELECT count(*) FILTER (WHERE state = 'queued') AS queued,"
            "   count(*) FILTER (WHERE state = 'running') AS running,"
            "   count(*) FILTER (WHERE waiting_for <> '') AS blocked"
            "  FROM jobs WHERE finish_time IS NULL) j,"
            " (SELECT count(*) - count(agent_id) AS waiting, count(agent_id) AS granted,"
            "   greatest(0, extract(epoch FROM"
            "    now() - min(queue_time) FILTER (WHERE agent_id IS NULL))) AS oldest_wait_s"
            "  FROM leases) l,"
            " pg_database_size(current_database()) AS database_bytes")
          .at(0);
  return {.servers = row.Int("servers"),
          .agents = row.Int("agents"),
          .devices = row.Int("devices"),
          .devices_with_work = row.Int("devices_with_work"),
          .jobs_queued = row.Int("queued"),
          .jobs_running = row.Int("running"),
          .jobs_blocked = row.Int("blocked"),
          .leases_waiting = row.Int("waiting"),
          .leases_granted = row.Int("granted"),
          .oldest_wait_s = row.Double("oldest_wait_s"),
          .database_bytes = row.Int("database_bytes")};
}

void ShowSearchInViews(Transaction& tx, const v1::SearchStatus& status) {
  const v1::Contender* winner = FindWinningFinalist(status);
  const v1::Contender& leader = winner != nullptr ? *winner : status.leader();
  // A new leader is nearly always among the latest trials, so they are read from the end.
  tx.Query(
      "WITH copied AS (UPDATE searches SET message = $2, planned_trials = $3 WHERE id = $1)"
      " INSERT INTO search_leaders"
      "  (search_id, config, is_winner, time_ms, speedup, objective, ordinal)"
      " SELECT $1, $5::text::json, $6, $7, $8, $9,"
      "  (SELECT ordinal FROM search_trials WHERE search_id = $1"
      "    AND (SELECT config::text FROM trials WHERE id = trial_id) = $5"
      "   ORDER BY ordinal DESC LIMIT 1)"
      " WHERE $4 AND ($5::text, $6::boolean)"
      "  NOT IN (SELECT config::text, is_winner FROM search_leaders"
      "   WHERE search_id = $1 ORDER BY id DESC LIMIT 1)",
      {status.id(), status.message(), status.trials().planned(),
       winner != nullptr || status.has_leader(), ToJsonText(FromProto(leader.config())),
       winner != nullptr, leader.time_ms(), leader.speedup(), leader.objective()});
}

}  // namespace tunefleet::server
