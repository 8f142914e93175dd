#include "server/store/deletion.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/job/job_rules.h"
#include "core/lookup/config_filter.h"
#include "core/wire/encoding.h"
#include "server/store/bests.h"
#include "server/store/codec.h"
#include "server/store/faults.h"
#include "server/store/finals.h"
#include "server/store/jobs.h"
#include "server/store/revokes.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

constexpr int kMostChangesInRefusal = 8;

const char* const kFromServedBests =
    " FROM bests b JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
    " AND best IS NOT NULL ";

bool AllowAlike(v1::JobRules a, v1::JobRules b) {
  a.clear_only_workload();
  b.clear_only_workload();
  return CanonicalBytes(a) == CanonicalBytes(b);
}

// The steps of one DeleteJob.
class Deletion {
 public:
  Deletion(Transaction& tx, const Row& job)
      : tx_(tx), job_(job), id_(job.Int("id")), kernel_hash_(job.Text("kernel_hash")) {}

  v1::DeleteJobResponse Run() {
    v1::DeleteJobResponse response;
    if (job_.Bool("imported")) {
      response.set_trials(Remove());
      return response;
    }
    LockKernel(tx_, kernel_hash_);
    const NamedKernel meaning = KernelOfName(tx_, job_.Text("name"));
    const std::optional<std::string> first_owner = FindFirstOwner();
    Unpublish(meaning);
    response.set_trials(Remove());
    NoteOtherMeaning(meaning);
    NoteOtherFirstOwner(first_owner);
    response.mutable_changes()->Add(changes_.begin(), changes_.end());
    return response;
  }

 private:
  void Unpublish(const NamedKernel& meaning) {
    std::optional<v1::Series> series;
    if (job_.Has("series_id")) series = ReadSeriesOfJob(tx_, id_);
    const bool has_set_rules = series && series->job_id() == id_;
    const v1::Series after = has_set_rules ? HandRulesBack(*series) : series.value_or(v1::Series());
    WithdrawBests(after, has_set_rules);
    if (has_set_rules) NoteOtherAnswers(*series, after, meaning.owner == series->owner());
    // Without the job it may never have had a best.
    if (series) tx_.Announce(Topic::kSeries, series->id());
  }

  // Returns how many trials went.
  std::int64_t Remove() {
    HandFinalsOn(tx_, id_);
    HandFaultsOn();
    const std::int64_t trials = RemoveTrials();
    for (const char* table : {"finals", "imported_searches"}) {
      tx_.Query(fmt::format("DELETE FROM {} WHERE search_id = ANY("
                            "ARRAY(SELECT id FROM searches WHERE job_id = $1))",
                            table),
                {id_});
    }
    tx_.Query("DELETE FROM searches WHERE job_id = $1", {id_});
    tx_.Query("DELETE FROM job_blobs WHERE job_id = $1", {id_});
    tx_.Query("UPDATE misses SET job_id = NULL WHERE job_id = $1", {id_});
    tx_.Query(
        "UPDATE jobs SET parent_id = NULL, orphaned = true, submitter = $2 WHERE parent_id = $1",
        {id_, job_.Text("submitter")});
    tx_.Query("DELETE FROM jobs WHERE id = $1", {id_});
    return trials;
  }

  // The job before it sets the rules again; one that was queued for a miss only for lack of
  // another. A series that has no job left keeps its history, under the job_id 0.
  v1::Series HandRulesBack(v1::Series series) {
    const std::optional<Row> before = tx_.QueryRow(
        "SELECT id FROM jobs WHERE series_id = $1 AND id <> $2"
        " ORDER BY parent_id IS NOT NULL OR orphaned, id DESC LIMIT 1",
        {series.id(), id_});
    series.set_job_id(before ? before->Int("id") : 0);
    if (before) *series.mutable_rules() = RulesOf(ReadJob(tx_, series.job_id()));
    tx_.Query("UPDATE series SET job_id = $2, rules = $3 WHERE id = $1",
              {series.id(), series.job_id(), Stored(series.rules())});
    return series;
  }

  // Its own, and with `has_new_rules` those that the series no longer allows.
  void WithdrawBests(const v1::Series& series, bool has_new_rules) {
    const std::string chosen = std::string(kFromServedBests) +
                               "JOIN problems p ON p.id = problem_id"
                               " WHERE kernel_hash = $1 AND (job_id = $2 OR series_id = $3)";
    const Params params = {kernel_hash_, id_, has_new_rules ? series.id() : -1};
    tx_.Query("SELECT" + chosen + " ORDER BY p.id FOR NO KEY UPDATE OF p", params);
    const lookup::ConfigFilter rules(series.rules());
    for (const Row& row :
         tx_.Query("SELECT b.id, series_id, shared, best" + chosen + " ORDER BY b.id", params)) {
      const v1::Best best = BestIn(row);
      v1::BestRevision revision;
      revision.set_change(v1::BEST_CHANGE_REVOKED);
      revision.set_reason(fmt::format("job {} was deleted", id_));
      *revision.mutable_revoked_config() = best.config();
      std::string outcome = "is withdrawn";
      if (best.job_id() != id_) {
        const std::string objection = rules.Objection(best, best.target().limits());
        if (objection.empty()) continue;
        outcome += fmt::format(", since job {} does not allow it: {}", series.job_id(), objection);
      } else if (auto earlier = FindEarlier(best, series.id() == 0 ? nullptr : &series.rules())) {
        outcome = fmt::format("gives way to {} from job {}", ToText(FromProto(earlier->config())),
                              earlier->job_id());
        *revision.mutable_best() = *std::move(earlier);
      }
      AppendRevision(tx_, best.id(), best.revision(), std::move(revision));
      changes_.push_back(fmt::format("the best {} {}", DescribeBest(best), outcome));
    }
  }

  // The newest that another job which still exists has won, if since then it has only been beaten
  // or confirmed, or jobs have been deleted.
  std::optional<v1::Best> FindEarlier(const v1::Best& best, const v1::JobRules* rules) {
    const std::optional<Row> before = tx_.QueryRow(
        "SELECT revision FROM (SELECT max(revision) AS revision FROM best_revisions r"
        "  WHERE best_id = $1 AND job_id <> $2 AND EXISTS (SELECT FROM jobs WHERE id = r.job_id))"
        " last WHERE revision IS NOT NULL AND NOT EXISTS (SELECT FROM best_revisions r"
        "  WHERE best_id = $1 AND revision > last.revision"
        "  AND change NOT IN ('better', 'confirmed', 'lifted')"
        "  AND (change <> 'revoked' OR reason !~ '^job [0-9]+ was deleted$' OR EXISTS (SELECT"
        "   FROM revoked_configs c WHERE (c.best_id, c.revision) = (r.best_id, r.revision))))",
        {best.id(), id_});
    if (!before) return std::nullopt;
    std::optional<v1::Best> earlier =
        FindRestorable(tx_, best.id(), before->Int("revision"), rules);
    if (!earlier) return std::nullopt;
    const Rows last_check = tx_.Query(
        "SELECT best FROM best_revisions WHERE best_id = $1 AND config::text = $2"
        " ORDER BY revision DESC LIMIT 1",
        {best.id(), Stored(earlier->config())});
    const auto checked = MessageIn<v1::Best>(last_check.at(0), "best");
    if (checked.has_failed_neighbour()) {
      *earlier->mutable_failed_neighbour() = checked.failed_neighbour();
    }
    return earlier;
  }

  // The bests that stay may now answer other lookups than before. The rules of the name's owner
  // bind others' bests too.
  void NoteOtherAnswers(const v1::Series& before, const v1::Series& after, bool owns_name) {
    bool has_bests_left = false;
    std::int64_t next_in_line = 0;
    for (const Row& row :
         tx_.Query(std::string(
                       "SELECT s.job_id, s.rules, s.owner FROM series s JOIN series own"
                       " USING (kernel_hash, profile, name) WHERE own.id = $1 AND EXISTS (SELECT") +
                       kFromServedBests + "WHERE series_id = s.id)",
                   {before.id()})) {
      const std::int64_t job_id = row.Int("job_id");
      const bool is_own = row.Text("owner") == before.owner();
      has_bests_left = has_bests_left || is_own || (owns_name && after.job_id() != 0);
      const bool was_hidden =
          before.has_published() ||
          lookup::SameForm(before.rules(), MessageIn<v1::JobRules>(row, "rules"));
      if (is_own && was_hidden && job_id > after.job_id() && job_id < id_) {
        next_in_line = std::max(next_in_line, job_id);
      }
    }
    const std::string& name = before.rules().name();
    if (next_in_line != 0) {
      changes_.push_back(fmt::format("lookups of \"{}\" go back to job {}", name, next_in_line));
    } else if (has_bests_left && !AllowAlike(before.rules(), after.rules())) {
      changes_.push_back(
          fmt::format("the bests of \"{}\" go back to the values and constraints of job {}", name,
                      after.job_id()));
    }
  }

  void NoteOtherMeaning(const NamedKernel& before) {
    const std::string& name = job_.Text("name");
    const NamedKernel now = KernelOfName(tx_, name);
    // One that has lost its last owner has no best left.
    if (now == before || now.hash.empty() || (now.owner.empty() && !before.owner.empty())) return;
    changes_.push_back(fmt::format(
        "the name \"{}\" goes to the kernel {}{}", name, now.hash,
        now.owner == before.owner ? "" : fmt::format(" of the submitter \"{}\"", now.owner)));
  }

  // The one whose bests come first in lookups by hash.
  std::optional<std::string> FindFirstOwner() {
    for (const v1::Series& series : ReadSeries(tx_, kernel_hash_)) {
      if (series.has_published() && series.rules().profile() == job_.Text("profile")) {
        return series.owner();
      }
    }
    return std::nullopt;
  }

  void NoteOtherFirstOwner(const std::optional<std::string>& before) {
    const std::optional<std::string> now = FindFirstOwner();
    if (!now || now == before ||
        !tx_.QueryRow(std::string("SELECT") + kFromServedBests +
                          "JOIN series s ON s.id = series_id"
                          " WHERE kernel_hash = $1 AND s.profile = $2 LIMIT 1",
                      {kernel_hash_, job_.Text("profile")})) {
      return;
    }
    changes_.push_back(
        fmt::format("\"{}\" becomes the first owner of the kernel {}", *now, kernel_hash_));
  }

  // A series stores each fault once, so a job with the same check may have found it too. Any other
  // fault gets a key that lets the next job to find it record it as its own.
  void HandFaultsOn() {
    tx_.Query(
        "UPDATE faults f SET job_id = coalesce(heir.id, $1),"
        " key = CASE WHEN heir.id IS NULL THEN digest_of(concat(key, $1)) ELSE key END"
        " FROM (SELECT max(other.id) AS id FROM jobs j JOIN jobs other USING (series_id, check_key)"
        "  WHERE j.id = $1 AND other.id <> $1) heir WHERE kernel_hash = $2 AND job_id = $1",
        {id_, kernel_hash_});
  }

  // A running job may have read a trial that it is about to reuse, so beside one the rows stay.
  std::int64_t RemoveTrials() {
    const Row placed =
        tx_.Query(
               "WITH gone AS (DELETE FROM search_trials WHERE search_id = ANY("
               "  ARRAY(SELECT id FROM searches WHERE job_id = $1)) RETURNING trial_id, reused)"
               " SELECT ARRAY(SELECT DISTINCT trial_id FROM gone) AS ids,"
               " ARRAY(SELECT trial_id FROM gone WHERE NOT reused) AS measured",
               {id_})
            .at(0);
    const std::vector<std::int64_t> unused =
        tx_.Query(
               "SELECT ARRAY(SELECT id FROM unnest($1::bigint[]) id WHERE NOT EXISTS ("
               " SELECT FROM search_trials WHERE trial_id = id OFFSET 0)) AS ids",
               {placed.Ints("ids")})
            .at(0)
            .Ints("ids");
    const bool is_import = job_.Bool("imported");
    if (is_import ||
        !tx_.QueryRow("SELECT FROM jobs WHERE finish_time IS NULL"
                      " AND (kernel_hash = ANY(alike_kernels($1)) OR name = $2) LIMIT 1",
                      {kernel_hash_, job_.Text("name")})) {
      tx_.Query("DELETE FROM trials WHERE id = ANY($1)", {unused});
    }
    if (!is_import) SetAside(placed.Ints("measured"));
    return std::ssize(unused);
  }

  // As with imports, problems of their own keep trials from all searches.
  void SetAside(const std::vector<std::int64_t>& trial_ids) {
    tx_.Query(
        "INSERT INTO problems (kernel_hash, target_id, workload, workload_digest)"
        " SELECT 'deleted', target_id, workload, workload_digest FROM problems"
        " WHERE id IN (SELECT problem_id FROM trials WHERE id = ANY($1)) ON CONFLICT DO NOTHING",
        {trial_ids});
    tx_.Query(
        "UPDATE trials t SET problem_id = aside.id"
        " FROM problems p JOIN problems aside USING (target_id, workload_digest)"
        " WHERE t.id = ANY($1) AND p.id = t.problem_id AND aside.kernel_hash = 'deleted'",
        {trial_ids});
  }

  Transaction& tx_;
  const Row& job_;
  const std::int64_t id_;
  const std::string kernel_hash_;
  std::vector<std::string> changes_;
};

Error WouldChangeBests(std::int64_t id, const std::vector<std::string>& changes) {
  std::string text = fmt::format("deleting job {} would change what is served:", id);
  const int shown = static_cast<int>(std::min<std::size_t>(changes.size(), kMostChangesInRefusal));
  for (int index = 0; index < shown; ++index) text += "\n  " + CleanText(changes[index], 500);
  if (shown < std::ssize(changes)) text += fmt::format("\n  and {} more", changes.size() - shown);
  return {Error::Code::kFailedPrecondition, text + "\nTo do so, add --withdraw-bests"};
}

}  // namespace

v1::DeleteJobResponse DeleteJob(Transaction& tx, const v1::DeleteJobRequest& request) {
  const std::optional<Row> job = tx.QueryRow(
      "SELECT id, name, kernel_hash, profile, submitter, imported, series_id, finish_time FROM jobs"
      " WHERE id = $1 FOR UPDATE",
      {request.id()});
  if (!job) throw NoSuchJob(request.id());
  if (!job->Has("finish_time")) {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("job {} has not ended; cancel it first", request.id()));
  }
  // What would change shows only once the job is gone. A refusal rolls that back.
  v1::DeleteJobResponse response = Deletion(tx, *job).Run();
  if (!response.changes().empty() && !request.withdraw_bests()) {
    throw WouldChangeBests(request.id(), {response.changes().begin(), response.changes().end()});
  }
  return response;
}

}  // namespace tunefleet::server
