#include "server/store/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/identity/record_digest.h"
#include "core/job/job_rules.h"
#include "core/lookup/config_filter.h"
#include "core/wire/encoding.h"
#include "server/store/codec.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

const char* const kSelectSeries =
    "SELECT s.*, job_id > 0 AND EXISTS (SELECT FROM bests WHERE series_id = s.id) AS has_published"
    " FROM series s ";

const char* const kByFirstBest =
    " ORDER BY (SELECT min(b.id + 0) FROM bests b WHERE series_id = s.id) NULLS LAST, id";

v1::Series ToSeries(const Row& row) {
  v1::Series series;
  series.set_id(row.Int("id"));
  series.set_owner(row.Text("owner"));
  series.set_job_id(row.Int("job_id"));
  series.set_has_published(row.Bool("has_published"));
  *series.mutable_rules() = MessageIn<v1::JobRules>(row, "rules");
  return series;
}

// As the column jobs.trust.
int TrustOfJob(const v1::Job& job) {
  if (job.verify().disabled()) return 0;
  return job.verify().has_reference() || !job.verify().expected().empty() ? 2 : 1;
}

std::string CheckKeyOf(const v1::Job& job) {
  v1::Job check;
  *check.mutable_verify() = job.verify();
  *check.mutable_arguments() = job.arguments();
  *check.mutable_data() = job.data();
  *check.mutable_environment() = job.environment();
  *check.mutable_command()->mutable_outputs() = job.command().outputs();
  if (TrustOfJob(job) == 1) {
    *check.mutable_baseline() = job.baseline();
    if (job.baseline().empty()) *check.mutable_parameters() = job.parameters();
  }
  return Sha256Hex(CanonicalBytes(check));
}

void NoteChangeOfProblem(Transaction& tx, std::int64_t job_id, const v1::JobRules& rules,
                         const v1::Series& before) {
  if (!before.has_published()) return;
  const bool has_same_pins = lookup::PinsOf(before.rules()) == lookup::PinsOf(rules);
  if (has_same_pins && lookup::SameForm(before.rules(), rules)) return;
  AddJobNote(tx, job_id,
             fmt::format("it differs from job {} in {}, and replaces it in lookups by name and "
                         "hash; that job's own file still gives its bests",
                         before.job_id(),
                         has_same_pins ? "its parameters' names, arguments or launch"
                                       : "its single-valued parameters"));
}

struct Membership {
  std::int64_t series_id = 0;
  bool changes_rules = false;
};

std::string SpaceBytesOf(v1::JobRules rules) {
  rules.clear_only_workload();
  return CanonicalBytes(rules);
}

// `job` has the columns of EnrolJobs' query.
Membership JoinSeries(Transaction& tx, const Row& job, const v1::JobRules& rules) {
  const std::int64_t job_id = job.Int("id");
  const std::string form = rules.form() + rules.numbers();
  Params name = {job.Text("kernel_hash"), job.Text("profile"), job.Text("owner"), job.Text("name")};
  const std::string of_name =
      kSelectSeries + std::string("WHERE (kernel_hash, profile, owner, name) = ($1, $2, $3, $4)");
  const std::optional<Row> newest = tx.QueryRow(of_name + " ORDER BY job_id DESC LIMIT 1", name);

  name.emplace_back(form);
  std::vector<v1::Series> alike;
  for (const Row& row : tx.Query(of_name + " AND form = $5 ORDER BY job_id DESC", name)) {
    alike.push_back(ToSeries(row));
  }
  auto joined = std::ranges::find_if(
      alike, [&](const v1::Series& each) { return lookup::SameProblem(rules, each.rules()); });
  if (joined == alike.end()) {
    joined = std::ranges::find_if(
        alike, [&](const v1::Series& each) { return lookup::Widens(rules, each.rules()); });
  }
  if (newest && !job.Has("finish_time") &&
      (joined == alike.end() || joined->id() != newest->Int("id"))) {
    NoteChangeOfProblem(tx, job_id, rules, ToSeries(*newest));
  }

  if (joined != alike.end()) {
    tx.Query("UPDATE series SET job_id = $2, rules = $3 WHERE id = $1 AND job_id < $2",
             {joined->id(), job_id, Stored(rules)});
    return {joined->id(), SpaceBytesOf(rules) != SpaceBytesOf(joined->rules())};
  }
  name.insert(name.end(), {job_id, Stored(rules)});
  const Rows added = tx.Insert("series (kernel_hash, profile, owner, name, form, job_id, rules)",
                               {name}, "RETURNING id");
  return {.series_id = added.at(0).Int("id")};
}

// Each goes to the series of the last job that won it.
void EnrolBests(Transaction& tx, const std::string& kernel_hash,
                const std::vector<std::int64_t>& shared_jobs) {
  for (const Row& row : tx.Query(
           "UPDATE bests b SET series_id = j.series_id, shared = j.id = ANY($2)"
           " FROM (SELECT b.id, (SELECT job_id FROM best_revisions WHERE best_id = b.id"
           "   AND job_id IS NOT NULL ORDER BY revision DESC LIMIT 1) AS job_id"
           "  FROM problems p JOIN bests b ON b.problem_id = p.id"
           "  WHERE kernel_hash = $1 AND series_id = 0 OFFSET 0) won JOIN jobs j ON j.id = job_id"
           " WHERE b.id = won.id AND j.series_id IS NOT NULL RETURNING b.id",
           {kernel_hash, shared_jobs})) {
    tx.Announce(Topic::kBest, row.Int("id"));
  }
}

// Faults count only where their config is some best's.
Rows ReadEvidence(Transaction& tx, const std::vector<std::string>& kernel_hashes) {
  // Mostly there is none, and a kept plan might read every best to find that out.
  if (!tx.QueryRow("SELECT WHERE EXISTS (SELECT FROM faults WHERE kernel_hash = ANY($1))"
                   " OR EXISTS (SELECT FROM revoked_configs)",
                   {kernel_hashes})) {
    return {};
  }
  return tx.Query(
      "WITH served AS (SELECT DISTINCT p.kernel_hash, digest_of(r.config::text) AS config_digest"
      "  FROM problems p JOIN bests b ON b.problem_id = p.id"
      "  JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
      "  WHERE p.kernel_hash = ANY(ARRAY(SELECT hash FROM unnest($1::text[]) hash,"
      "   LATERAL (SELECT FROM faults WHERE kernel_hash = hash LIMIT 1) one)))"
      " SELECT kernel_hash, config, device, toolkit, workload, status FROM ("
      "  SELECT kernel_hash, config::text, target_id, workload::text, status"
      "  FROM served JOIN faults USING (kernel_hash, config_digest)"
      "  UNION SELECT kernel_hash, c.config::text, target_id, workload::text, ''"
      "  FROM revoked_configs c JOIN bests b ON b.id = best_id"
      "  JOIN problems p ON p.id = problem_id WHERE kernel_hash = ANY($1)) found"
      " JOIN targets t ON t.id = target_id ORDER BY config, device, toolkit, workload, status",
      {kernel_hashes});
}

}  // namespace

void LockKernel(Transaction& tx, const std::string& kernel_hash) {
  tx.Query("SELECT pg_advisory_xact_lock(7471, hashtext($1))", {kernel_hash});
}

void EnrolJobs(Transaction& tx, const std::string& kernel_hash) {
  LockKernel(tx, kernel_hash);
  const Rows jobs = tx.Query(
      "SELECT id, kernel_hash, profile, name, parent_id, finish_time,"
      " CASE WHEN EXISTS (SELECT FROM tokens WHERE name = submitter) THEN submitter"
      "  ELSE split_part(submitter, '@', 1) END AS owner,"
      " NOT EXISTS (SELECT FROM series WHERE kernel_hash = $1) AS is_new_kernel"
      " FROM jobs WHERE kernel_hash = $1 AND series_id IS NULL AND NOT imported ORDER BY id + 0",
      {kernel_hash});
  std::vector<std::int64_t> shared_jobs;
  for (const Row& row : jobs) {
    const v1::Job job = ReadJob(tx, row.Int("id"));
    if (job.winner() == v1::WINNER_SHARED) shared_jobs.push_back(row.Int("id"));
    // A job that was queued for a miss only adds a workload to its parent's.
    const Membership joined = row.Has("parent_id")
                                  ? Membership{ReadSeriesOfJob(tx, row.Int("parent_id")).id()}
                                  : JoinSeries(tx, row, RulesOf(job));
    tx.Query(
        "UPDATE jobs SET series_id = $2, trust = $3, check_key = $4, changes_rules = $5 WHERE id = "
        "$1",
        {row.Int("id"), joined.series_id, TrustOfJob(job), CheckKeyOf(job),
         joined.changes_rules || row.Bool("is_new_kernel")});
    tx.Announce(Topic::kSeries, joined.series_id);
  }
  if (!jobs.empty() && jobs.front().Bool("is_new_kernel")) EnrolBests(tx, kernel_hash, shared_jobs);
}

v1::Series ReadSeriesOfJob(Transaction& tx, std::int64_t job_id) {
  const std::string find =
      kSelectSeries + std::string("WHERE id = (SELECT series_id FROM jobs WHERE id = $1)");
  if (const std::optional<Row> row = tx.QueryRow(find, {job_id})) return ToSeries(*row);
  // It was under way when the schema was upgraded.
  EnrolJobs(
      tx,
      tx.Query("SELECT kernel_hash FROM jobs WHERE id = $1", {job_id}).at(0).Text("kernel_hash"));
  return ToSeries(tx.Query(find, {job_id}).at(0));
}

std::vector<v1::Series> ReadSeries(Transaction& tx, const std::string& kernel_hash) {
  std::vector<v1::Series> series;
  for (const Row& row : tx.Query(
           kSelectSeries + std::string("WHERE kernel_hash = $1") + kByFirstBest, {kernel_hash})) {
    series.push_back(ToSeries(row));
  }
  return series;
}

std::vector<v1::KernelRules> ReadKernelRules(Transaction& tx,
                                             const std::vector<std::string>& kernel_hashes) {
  if (kernel_hashes.empty()) return {};
  std::vector<v1::KernelRules> kernels(kernel_hashes.size());
  std::map<std::string, v1::KernelRules*> by_hash;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels[i].set_kernel_hash(kernel_hashes[i]);
    by_hash[kernel_hashes[i]] = &kernels[i];
  }
  for (const Row& row :
       tx.Query(kSelectSeries + std::string("WHERE kernel_hash = ANY($1)") + kByFirstBest,
                {kernel_hashes})) {
    *by_hash.at(row.Text("kernel_hash"))->add_series() = ToSeries(row);
  }
  for (const Row& row : ReadEvidence(tx, kernel_hashes)) {
    v1::Evidence& evidence = *by_hash.at(row.Text("kernel_hash"))->add_evidence();
    *evidence.mutable_config() = ToProto(ValuesIn(row, "config"));
    evidence.set_device(row.Text("device"));
    evidence.set_toolkit(row.Text("toolkit"));
    *evidence.mutable_workload() = ToProto(ValuesIn(row, "workload"));
    evidence.set_status(EnumIn<v1::TrialStatus>(row, "status"));
  }
  for (v1::KernelRules& kernel : kernels) {
    if (std::ranges::none_of(kernel.series(), &v1::Series::has_published)) kernel.clear_series();
  }
  return kernels;
}

bool ChecksAsStrictly(Transaction& tx, std::int64_t job_id, std::int64_t other_id) {
  return tx
      .QueryRow(
          "SELECT FROM jobs j, jobs other WHERE j.id = $1 AND other.id = $2"
          " AND (j.trust > other.trust OR j.check_key = other.check_key)",
          {job_id, other_id})
      .has_value();
}

bool IsFirstOwner(Transaction& tx, const std::string& kernel_hash, const std::string& name) {
  const std::vector<v1::Series> all = ReadSeries(tx, kernel_hash);
  const auto first = std::ranges::find_if(all, &v1::Series::has_published);
  return first == all.end() || first->owner() == name;
}

}  // namespace tunefleet::server
