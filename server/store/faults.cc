#include "server/store/faults.h"

#include <fmt/core.h>

#include "core/identity/sha256.h"
#include "core/lookup/config_filter.h"
#include "server/store/bests.h"
#include "server/store/codec.h"
#include "server/store/jobs.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

// For the job $1, of which `j` is the row and `mine` the series: the faults `f` of the config $2 on
// the target $3, with the job `finder` and its series `theirs`.
const char* const kJobsOfFault =
    " jobs finder JOIN series theirs ON theirs.id = finder.series_id,"
    " jobs j JOIN series mine ON mine.id = j.series_id"
    " WHERE j.id = $1 AND finder.id = f.job_id AND f.kernel_hash = "
    "ANY(alike_kernels(j.kernel_hash))"
    "  AND config_digest = digest_of($2) AND target_id = $3 ";

// `row` has the columns of WithdrawIfConvicted's query.
bool Convicts(const Row& row, const Fault& fault, const v1::Best& best) {
  const int trust = row.SmallInt("trust");
  // A baseline that nobody named may be the wrong one, unless it disagrees with itself.
  if (fault.disagrees && trust == 1 && row.Bool("may_blame_baseline") &&
      (!row.Bool("succeeded") || TrustIn(best.verified()) > trust)) {
    return false;
  }
  if (row.Bool("is_own")) return best.job_id() <= row.Int("job_id");
  // Another's job may be broken, or ask for more than the owner does.
  return row.Bool("ran_some") &&
         (!fault.disagrees || trust > TrustIn(best.verified()) || row.Bool("checks_alike"));
}

// With `elsewhere`, the owner's bests of that config on other workloads go too if nothing speaks
// for them: they had no check, or the weaker one that this fault has just shown to be no good.
void WithdrawIfConvicted(Transaction& tx, std::int64_t search_id, const Fault& fault,
                         bool elsewhere) {
  for (const Row& row : tx.Query(
           "SELECT b.id, b.series_id, b.shared, best, j.id AS job_id, j.trust,"
           " s.state = 'succeeded' AS succeeded, p.workload_digest = $3 AS is_here,"
           " EXISTS (SELECT FROM problems q JOIN bests c ON c.problem_id = q.id"
           "  JOIN best_revisions e ON e.best_id = c.id"
           "  WHERE (q.kernel_hash, q.target_id, q.workload_digest) = (p.kernel_hash, p.target_id, "
           "$3)"
           "  AND e.job_id = r.job_id AND e.config::text = $2) AS won_here_too,"
           " default_baseline_of IS NOT NULL AND baseline::text <> $2 AS may_blame_baseline,"
           " (mine.owner, mine.name) = (theirs.owner, theirs.name) AS is_own,"
           " EXISTS (SELECT FROM search_trials WHERE search_id = s.id AND NOT failed) AS ran_some,"
           " EXISTS (SELECT FROM jobs WHERE id IN (r.job_id, theirs.job_id)"
           "  AND check_key = j.check_key) AS checks_alike"
           " FROM searches s JOIN jobs j ON j.id = s.job_id JOIN series mine ON mine.id = "
           "j.series_id"
           " JOIN problems p ON p.kernel_hash = ANY(alike_kernels(j.kernel_hash))"
           "  AND p.target_id = s.target_id"
           " JOIN bests b ON b.problem_id = p.id JOIN series theirs ON theirs.id = b.series_id"
           " JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
           " WHERE s.id = $1 AND r.config::text = $2 AND theirs.form = mine.form"
           " ORDER BY b.id + 0",
           {search_id, ToJsonText(fault.config), Sha256Hex(ToJsonText(fault.workload))})) {
    const v1::Best best = BestIn(row);
    const bool was_weaker = TrustIn(best.verified()) < row.SmallInt("trust");
    const bool is_baseless = elsewhere && was_weaker && row.Bool("is_own") &&
                             best.job_id() < row.Int("job_id") &&
                             (best.verified() == v1::VERIFICATION_NONE || row.Bool("won_here_too"));
    if (!(row.Bool("is_here") || is_baseless) || !Convicts(row, fault, best)) continue;
    const std::string reason = fmt::format("it ended as {} in job {}: {}", ToWord(fault.status),
                                           row.Int("job_id"), fault.message);
    WithdrawBest(tx, best, reason);
    AddJobNote(tx, row.Int("job_id"),
               fmt::format("the best of job {}, {}, is withdrawn, since it ended as {}",
                           best.job_id(), DescribeBest(best), ToWord(fault.status)));
  }
}

void WithdrawConvictedBests(Transaction& tx, std::int64_t search_id,
                            const std::vector<Fault>& faults, bool elsewhere) {
  for (const Fault& fault : faults) {
    if (fault.status == v1::TRIAL_STATUS_WRONG_RESULT || fault.status == v1::TRIAL_STATUS_CRASHED) {
      WithdrawIfConvicted(tx, search_id, fault, elsewhere);
    }
  }
}

void WithdrawDisallowedBests(Transaction& tx, std::int64_t job_id) {
  const Rows rows = tx.Query(
      "SELECT b.id, b.series_id, b.shared, best FROM jobs j JOIN series s ON s.id = j.series_id"
      " JOIN bests b ON b.series_id = s.id"
      " JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
      " WHERE j.id = $1 AND changes_rules AND best IS NOT NULL AND r.job_id <> s.job_id"
      " ORDER BY b.id + 0",
      {job_id});
  if (rows.empty()) return;
  const v1::Series series = ReadSeriesOfJob(tx, job_id);
  const lookup::ConfigFilter filter(series.rules());
  std::string first;
  int count = 0;
  for (const Row& row : rows) {
    const v1::Best best = BestIn(row);
    const std::string objection = filter.Objection(best, best.target().limits());
    if (objection.empty()) continue;
    WithdrawBest(tx, best, fmt::format("job {} does not allow it: {}", series.job_id(), objection));
    if (count++ == 0) first = fmt::format("{} ({})", DescribeBest(best), objection);
  }
  if (count == 0) return;
  AddJobNote(tx, job_id,
             count == 1 ? "an earlier best is no longer allowed, and is withdrawn: " + first
                        : fmt::format("{} earlier bests are no longer allowed, and are withdrawn; "
                                      "the first is {}",
                                      count, first));
}

}  // namespace

std::string DescribeBest(const v1::Best& best) {
  return fmt::format("{}{} on {} with {}", ToText(FromProto(best.config())),
                     best.workload().empty() ? "" : " for " + ToText(FromProto(best.workload())),
                     best.target().device(), best.target().toolkit());
}

void RecordFaults(Transaction& tx, std::int64_t job_id, std::int64_t target_id,
                  const std::vector<Fault>& faults) {
  if (faults.empty()) return;
  std::vector<std::string> workloads;
  std::vector<std::string> configs;
  std::vector<std::string> statuses;
  for (const Fault& fault : faults) {
    workloads.push_back(ToJsonText(fault.workload));
    configs.push_back(ToJsonText(fault.config));
    statuses.push_back(ToWord(fault.status));
  }
  tx.Query(
      "SELECT count(record_fault($1, $2, workload::json, config::json, status)::text)"
      " FROM unnest($3::text[], $4::text[], $5::text[]) AS f(workload, config, status)",
      {job_id, target_id, workloads, configs, statuses});
}

void ClearFaults(Transaction& tx, std::int64_t job_id, std::int64_t target_id, const Values& config,
                 const std::vector<Values>& workloads) {
  std::vector<std::string> texts;
  texts.reserve(workloads.size());
  for (const Values& workload : workloads) texts.push_back(ToJsonText(workload));
  for (const Row& row :
       tx.Query(std::string("DELETE FROM faults f USING") + kJobsOfFault +
                    "AND workload::text = ANY($4) AND (theirs.form = mine.form"
                    "  OR (mine.owner, mine.name) = (theirs.owner, theirs.name))"
                    " AND (j.trust > finder.trust OR (j.trust = finder.trust OR j.remeasure)"
                    "  AND (mine.owner = theirs.owner OR mine.id < theirs.id)) RETURNING mine.id",
                {job_id, ToJsonText(config), target_id, texts})) {
    tx.Announce(Topic::kSeries, row.Int("id"));
  }
  for (const Row& row :
       tx.Query("DELETE FROM faults f USING jobs j WHERE j.id = $1 AND trust > 0"
                " AND f.kernel_hash = ANY(alike_kernels(j.kernel_hash))"
                " AND config_digest = digest_of($2)"
                " AND target_id = $3 AND workload::text = ANY($4)"
                " AND NOT EXISTS (SELECT FROM jobs WHERE id = f.job_id) RETURNING series_id",
                {job_id, ToJsonText(config), target_id, texts})) {
    tx.Announce(Topic::kSeries, row.Int("series_id"));
  }
}

// A job that held its configs to a baseline and failed may have had the wrong one.
std::optional<std::int64_t> FindRefutation(Transaction& tx, std::int64_t job_id,
                                           std::int64_t target_id, const Values& config,
                                           const Values& workload) {
  const std::optional<Row> row = tx.QueryRow(
      std::string("SELECT finder.id FROM faults f,") + kJobsOfFault +
          "AND workload::text = $4 AND status = 'wrong_result' AND theirs.form = mine.form"
          " AND (finder.trust = 2 OR finder.state = 'succeeded')"
          " AND CASE WHEN mine.owner <> theirs.owner AND mine.id > theirs.id"
          "   AND EXISTS (SELECT FROM bests WHERE series_id = theirs.id)"
          "  THEN finder.trust >= j.trust ELSE finder.trust > j.trust AND NOT j.remeasure END"
          " ORDER BY finder.id DESC LIMIT 1",
      {job_id, ToJsonText(config), target_id, ToJsonText(workload)});
  return row ? std::optional(row->Int("id")) : std::nullopt;
}

void WithdrawFailedBests(Transaction& tx, std::int64_t search_id) {
  std::vector<Fault> faults;
  for (const Row& row :
       tx.Query("SELECT t.config, workload, status, left(message, 600) AS message, disagrees"
                " FROM search_trials, LATERAL (SELECT * FROM trials WHERE id = trial_id OFFSET 0) t"
                " JOIN problems p ON p.id = t.problem_id"
                " WHERE search_id = $1 AND failed AND NOT blameless AND t.config::text IN ("
                "  SELECT r.config::text FROM searches s JOIN jobs j ON j.id = s.job_id"
                "  JOIN problems q ON q.kernel_hash = ANY(alike_kernels(j.kernel_hash))"
                "   AND q.target_id = s.target_id"
                "  JOIN bests b ON b.problem_id = q.id"
                "  JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
                "  WHERE s.id = $1)",
                {search_id})) {
    faults.push_back({.config = ValuesIn(row, "config"),
                      .workload = ValuesIn(row, "workload"),
                      .status = EnumIn<v1::TrialStatus>(row, "status"),
                      .message = row.Text("message"),
                      .disagrees = row.Bool("disagrees")});
  }
  WithdrawConvictedBests(tx, search_id, faults, /*elsewhere=*/true);
}

void WithdrawFailedBests(Transaction& tx, std::int64_t search_id,
                         const std::vector<Fault>& faults) {
  WithdrawConvictedBests(tx, search_id, faults, /*elsewhere=*/false);
}

void ReviewBests(Transaction& tx, std::int64_t job_id) {
  for (const Row& row :
       tx.Query("SELECT id FROM searches WHERE job_id = $1 AND state IN ('searching', 'final')",
                {job_id})) {
    WithdrawFailedBests(tx, row.Int("id"));
  }
  WithdrawDisallowedBests(tx, job_id);
}

}  // namespace tunefleet::server
