#include "server/store/jobs.h"

#include <fmt/format.h>

#include "server/store/codec.h"
#include "server/store/faults.h"

namespace tunefleet::server {
namespace {

Row RequireJob(std::optional<Row> row, std::int64_t id) {
  if (!row) throw NoSuchJob(id);
  return *std::move(row);
}

std::vector<JobFence> ToFences(const Rows& rows) {
  std::vector<JobFence> fences;
  for (const Row& row : rows) fences.push_back({row.Int("id"), row.Int("planner_epoch")});
  return fences;
}

bool EndJob(Transaction& tx, std::int64_t id, v1::JobState state, const std::string& message) {
  if (!tx.QueryRow("UPDATE jobs SET state = $2, message = $3, waiting_for = '', finish_time = now()"
                   " WHERE id = $1 AND finish_time IS NULL RETURNING id",
                   {id, ToWord(state), message})) {
    return false;
  }
  ReviewBests(tx, id);
  tx.tally().ended_jobs.push_back(state);
  tx.Announce(Topic::kStatus, id);
  tx.Announce(Topic::kEnded, id);
  return true;
}

}  // namespace

Error NoSuchJob(std::int64_t id) {
  return {Error::Code::kNotFound, fmt::format("there is no job {}", id)};
}

std::optional<std::int64_t> InsertJob(Transaction& tx, const NewJob& job) {
  const std::optional<Row> row = tx.QueryRow(
      "INSERT INTO jobs (name, kernel_hash, objective, profile, job, digest, question_key,"
      "  idempotency_key, submitter, priority, remeasure, tunes_on_miss, parent_id, notes,"
      "  awaited_targets, second_objective)"
      " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, '{}', '{}', $14)"
      " ON CONFLICT (idempotency_key) DO NOTHING RETURNING id",
      {job.name, job.kernel_hash, job.objective, job.profile, Stored(job.job), job.digest,
       job.question_key, job.idempotency_key, job.submitter, job.priority, job.remeasure,
       job.job.has_tune_on_miss(), job.parent_id, job.job.second_objective().metric()});
  if (!row) return std::nullopt;
  std::vector<std::string> digests;
  for (const v1::DataFile& file : job.job.data()) digests.push_back(file.digest());
  tx.Query(
      "INSERT INTO job_blobs (job_id, blob_id) SELECT $1, id FROM blobs WHERE digest = ANY($2)",
      {row->Int("id"), digests});
  tx.Announce(Topic::kSubmitted, row->Int("id"));
  return row->Int("id");
}

std::optional<std::int64_t> FindJobByKey(Transaction& tx, const std::string& idempotency_key) {
  const auto row = tx.QueryRow("SELECT id FROM jobs WHERE idempotency_key = $1", {idempotency_key});
  return row ? std::optional(row->Int("id")) : std::nullopt;
}

void NoteTargets(Transaction& tx, std::int64_t id, const std::vector<std::string>& notes,
                 const std::vector<std::string>& awaited) {
  tx.Query(
      "UPDATE jobs SET notes = notes || $2::text[],"
      " awaited_targets = CASE WHEN finishing THEN '{}' ELSE $3::text[] END WHERE id = $1",
      {id, notes, awaited});
  tx.Announce(Topic::kStatus, id);
}

void AddJobNote(Transaction& tx, std::int64_t id, const std::string& note) {
  tx.Query("UPDATE jobs SET notes = notes || $2::text WHERE id = $1 AND cardinality(notes) < 50",
           {id, note});
  tx.Announce(Topic::kStatus, id);
}

v1::Job ReadJob(Transaction& tx, std::int64_t id) {
  return MessageIn<v1::Job>(RequireJob(tx.QueryRow("SELECT job FROM jobs WHERE id = $1", {id}), id),
                            "job");
}

JobTerms ReadJobTerms(Transaction& tx, std::int64_t id) {
  const Row row = RequireJob(
      tx.QueryRow(
          "SELECT digest, submitter, priority, remeasure, finishing, awaited_targets, waiting_for,"
          " (SELECT state = 'succeeded' FROM jobs WHERE question_key = j.question_key"
          "  AND id < j.id ORDER BY state = 'succeeded' DESC LIMIT 1) AS precedent_succeeded"
          " FROM jobs j WHERE id = $1",
          {id}),
      id);
  JobTerms terms{.digest = row.Text("digest"),
                 .submitter = row.Text("submitter"),
                 .priority = row.SmallInt("priority"),
                 .remeasure = row.Bool("remeasure"),
                 .finishing = row.Bool("finishing"),
                 .awaited_targets = row.Texts("awaited_targets"),
                 .waiting_for = row.Text("waiting_for")};
  if (row.Has("precedent_succeeded")) {
    terms.precedent =
        row.Bool("precedent_succeeded") ? Precedent::kSucceeded : Precedent::kUnfinished;
  }
  return terms;
}

std::optional<std::int64_t> FindRunningTwin(Transaction& tx, std::int64_t id) {
  const auto row = tx.QueryRow(
      "SELECT twin.id FROM jobs j, LATERAL (SELECT * FROM jobs WHERE digest = j.digest OFFSET 0) "
      "twin"
      " WHERE j.id = $1 AND twin.id < j.id AND twin.finish_time IS NULL AND NOT j.finishing"
      "  AND twin.priority >= j.priority AND twin.awaited_targets = '{}'"
      "  AND (twin.state = 'running' OR twin.submitter = j.submitter)"
      "  AND EXISTS (SELECT FROM searches mine JOIN searches theirs USING (target_id)"
      "              WHERE mine.job_id = j.id AND theirs.job_id = twin.id"
      "               AND theirs.state IN ('queued', 'searching', 'final'))"
      " ORDER BY twin.id DESC LIMIT 1",
      {id});
  return row ? std::optional(row->Int("id")) : std::nullopt;
}

std::vector<JobFence> AdoptJobs(Transaction& tx, const std::string& server_id) {
  tx.Query(
      "UPDATE jobs SET planner = $1, planner_epoch = planner_epoch + 1 WHERE id = ANY(ARRAY("
      " SELECT id FROM jobs WHERE finish_time IS NULL AND planner IS DISTINCT FROM $1"
      "  AND NOT EXISTS (SELECT FROM servers WHERE id = planner AND expire_time > now())"
      " FOR NO KEY UPDATE SKIP LOCKED))",
      {server_id});
  return ToFences(tx.Query(
      "SELECT id, planner_epoch FROM jobs WHERE finish_time IS NULL AND planner = $1 ORDER BY id",
      {server_id}));
}

std::vector<JobFence> AdoptNewJobs(Transaction& tx, const std::string& server_id,
                                   const std::vector<std::int64_t>& ids) {
  return ToFences(
      tx.Query("UPDATE jobs SET planner = $1, planner_epoch = planner_epoch + 1"
               " WHERE id = ANY($2) AND planner IS NULL RETURNING id, planner_epoch",
               {server_id, ids}));
}

void HoldFence(Transaction& tx, const JobFence& fence) {
  if (!tx.QueryRow("SELECT FROM jobs WHERE id = $1 AND planner_epoch = $2 AND finish_time IS NULL"
                   " FOR NO KEY UPDATE",
                   {fence.job_id, fence.epoch})) {
    throw Error(Error::Code::kCancelled, "the job has ended, or another server plans it");
  }
}

void SetWaitingFor(Transaction& tx, std::int64_t id, const std::string& waiting_for) {
  tx.Query("UPDATE jobs SET waiting_for = $2 WHERE id = $1", {id, waiting_for});
  tx.Announce(Topic::kStatus, id);
}

void RequestFinish(Transaction& tx, std::int64_t id) {
  const std::optional<Row> job = tx.QueryRow(
      "UPDATE jobs SET finishing = true, planner_epoch = planner_epoch + 1"
      " WHERE id = $1 AND finish_time IS NULL AND NOT finishing RETURNING awaited_targets",
      {id});
  if (!job) return;
  if (!tx.QueryRow("SELECT FROM searches WHERE job_id = $1 LIMIT 1", {id})) {
    StopJob(tx, id, v1::JOB_STATE_CANCELLED,
            "it was told to finish while it waited for its first target, so it has no winner");
    return;
  }
  std::vector<std::string> notes = {"it was told to finish early"};
  for (const std::string& pattern : job->Texts("awaited_targets")) {
    notes.push_back(fmt::format("it no longer waits for a target \"{}\"", pattern));
  }
  NoteTargets(tx, id, notes, {});
}

v1::JobState FinishJob(Transaction& tx, std::int64_t id) {
  const std::optional<Row> failed = tx.QueryRow(
      "SELECT search_status, count(*) OVER () AS failures,"
      " (SELECT count(*) FROM searches WHERE job_id = $1) AS total"
      " FROM searches WHERE job_id = $1 AND state = 'failed' ORDER BY id + 0 LIMIT 1",
      {id});
  if (!failed) {
    EndJob(tx, id, v1::JOB_STATE_SUCCEEDED, "");
    return v1::JOB_STATE_SUCCEEDED;
  }
  std::string message = MessageIn<v1::SearchStatus>(*failed, "search_status").message();
  if (failed->Int("total") > 1) {
    message = fmt::format("{} of {} searches failed; the first: {}", failed->Int("failures"),
                          failed->Int("total"), message);
  }
  EndJob(tx, id, v1::JOB_STATE_FAILED, message);
  return v1::JOB_STATE_FAILED;
}

void StopJob(Transaction& tx, std::int64_t id, v1::JobState state, const std::string& message) {
  if (!EndJob(tx, id, state, message)) return;
  tx.Query("DELETE FROM leases WHERE job_id = $1", {id});
  tx.Query(
      "UPDATE searches SET state = $2"
      " WHERE job_id = $1 AND state IN ('queued', 'searching', 'final')",
      {id, ToWord(state)});
  tx.Announce(Topic::kWithdrawn);
}

std::vector<std::int64_t> FindEndedJobs(Transaction& tx, const std::vector<std::int64_t>& ids) {
  return tx
      .Query("SELECT ARRAY(SELECT id FROM jobs WHERE id = ANY($1) AND finish_time IS NOT NULL) ids",
             {ids})
      .at(0)
      .Ints("ids");
}

bool HasUnfinishedJobs(Transaction& tx) {
  return tx.QueryRow("SELECT FROM jobs WHERE finish_time IS NULL LIMIT 1").has_value();
}

}  // namespace tunefleet::server
