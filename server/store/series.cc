#include "server/store/series.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "core/identity/kernel_hash.h"
#include "core/identity/plain_code.h"
#include "core/identity/record_digest.h"
#include "core/job/job_rules.h"
#include "core/lookup/config_filter.h"
#include "core/lookup/names.h"
#include "core/wire/encoding.h"
#include "server/store/codec.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

// A best that only deleted jobs have won does not count.
const char* const kSelectSeries =
    "SELECT s.*, first_best_id FROM series s LEFT JOIN LATERAL (SELECT b.id AS first_best_id"
    " FROM bests b WHERE s.job_id > 0 AND b.series_id BETWEEN s.id AND s.id"
    " AND EXISTS (SELECT FROM best_revisions r WHERE r.best_id = b.id AND r.best IS NOT NULL"
    "  AND (r.job_id IS NULL OR EXISTS (SELECT FROM jobs j WHERE j.id = r.job_id OFFSET 0))"
    "  OFFSET 0) ORDER BY b.series_id, b.id LIMIT 1) won ON true ";

const char* const kByFirstBest = " ORDER BY first_best_id NULLS LAST, id";

v1::Series ToSeries(const Row& row) {
  v1::Series series;
  series.set_id(row.Int("id"));
  series.set_owner(row.Text("owner"));
  series.set_job_id(row.Int("job_id"));
  series.set_has_published(row.Has("first_best_id"));
  if (series.has_published()) series.set_first_best_id(row.Int("first_best_id"));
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
  if (joined != alike.end() && job.Bool("orphaned")) return {.series_id = joined->id()};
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

// `row` has the columns of EnrolJobs' query.
void SaveKernel(Transaction& tx, const Row& row, const v1::Job& job) {
  const std::string& hash = row.Text("kernel_hash");
  tx.Insert("kernels (kernel_hash, code_key)", {{hash, KernelHash(WithoutLayout(job))}},
            "ON CONFLICT DO NOTHING");
  if (row.Has("finish_time")) return;
  const std::optional<Row> earlier = tx.QueryRow(
      "SELECT job_id FROM series WHERE kernel_hash = ANY(alike_kernels($1)) AND job_id > 0"
      " ORDER BY job_id DESC LIMIT 1",
      {hash});
  if (!earlier) return;
  AddJobNote(tx, row.Int("id"),
             fmt::format("its kernel differs from that of job {} only in comments or layout, so "
                         "the two share their trials, failures and revokes",
                         earlier->Int("job_id")));
}

// The kernel, and those with jobs from before there were series that a name ties to it.
std::vector<std::string> KernelsToEnrol(Transaction& tx, const std::string& kernel_hash) {
  return tx
      .Query(
          "WITH RECURSIVE tied(hash) AS (SELECT $1::text UNION SELECT other FROM tied,"
          " LATERAL (SELECT DISTINCT name FROM jobs"
          "  WHERE kernel_hash = hash AND series_id IS NULL AND NOT imported) own,"
          " LATERAL (SELECT DISTINCT kernel_hash AS other FROM jobs"
          "  WHERE name = own.name AND series_id IS NULL AND NOT imported) named)"
          " SELECT array_agg(hash ORDER BY hash) AS hashes FROM tied",
          {kernel_hash})
      .at(0)
      .Texts("hashes");
}

// For each of `kernel_hashes`: itself, and the kernels that have the same code.
std::pair<std::vector<std::string>, std::vector<std::string>> PairWithAlike(
    Transaction& tx, const std::vector<std::string>& kernel_hashes) {
  std::pair pairs(kernel_hashes, kernel_hashes);
  for (const Row& row : tx.Query(
           "SELECT hash, alike FROM unnest($1::text[]) hash, LATERAL (SELECT kernel_hash AS alike"
           " FROM kernels WHERE code_key = (SELECT code_key FROM kernels WHERE kernel_hash = hash)"
           " AND kernel_hash <> hash OFFSET 0) others",
           {kernel_hashes})) {
    pairs.first.push_back(row.Text("hash"));
    pairs.second.push_back(row.Text("alike"));
  }
  return pairs;
}

// Faults count only where their config is some best's.
Rows ReadEvidence(Transaction& tx, const std::vector<std::string>& kernel_hashes) {
  const auto [hashes, alike] = PairWithAlike(tx, kernel_hashes);
  // Mostly there is none, and a kept plan might read every best to find that out.
  if (!tx.QueryRow("SELECT WHERE EXISTS (SELECT FROM faults WHERE kernel_hash = ANY($1))"
                   " OR EXISTS (SELECT FROM revoked_configs)",
                   {alike})) {
    return {};
  }
  return tx.Query(
      "WITH pairs AS (SELECT * FROM unnest($1::text[], $2::text[]) AS given(hash, kernel_hash)),"
      " served AS (SELECT DISTINCT p.kernel_hash AS hash, digest_of(r.config::text) AS "
      "config_digest"
      "  FROM problems p JOIN bests b ON b.problem_id = p.id"
      "  JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
      "  WHERE p.kernel_hash = ANY(ARRAY(SELECT hash FROM pairs,"
      "   LATERAL (SELECT FROM faults WHERE kernel_hash = pairs.kernel_hash LIMIT 1) one)))"
      " SELECT hash AS kernel_hash, config, device, toolkit, workload, status FROM ("
      "  SELECT hash, config::text, target_id, workload::text, status"
      "  FROM served JOIN pairs USING (hash) JOIN faults USING (kernel_hash, config_digest)"
      "  UNION SELECT hash, c.config::text, target_id, workload::text, ''"
      "  FROM revoked_configs c JOIN bests b ON b.id = best_id"
      "  JOIN problems p ON p.id = problem_id JOIN pairs USING (kernel_hash)) found"
      " JOIN targets t ON t.id = target_id ORDER BY config, device, toolkit, workload, status",
      {hashes, alike});
}

}  // namespace

void LockKernel(Transaction& tx, const std::string& kernel_hash) {
  tx.Query("SELECT pg_advisory_xact_lock(7471, hashtext($1))", {kernel_hash});
}

void EnrolJobs(Transaction& tx, const std::string& kernel_hash) {
  const std::vector<std::string> hashes = KernelsToEnrol(tx, kernel_hash);
  for (const std::string& hash : hashes) LockKernel(tx, hash);
  const Rows jobs = tx.Query(
      "SELECT id, kernel_hash, profile, name, parent_id, orphaned, finish_time,"
      " CASE WHEN EXISTS (SELECT FROM tokens WHERE name = submitter) THEN submitter"
      "  ELSE split_part(submitter, '@', 1) END AS owner,"
      " NOT EXISTS (SELECT FROM series WHERE kernel_hash = j.kernel_hash) AS is_new_kernel"
      " FROM jobs j WHERE kernel_hash = ANY($1) AND series_id IS NULL AND NOT imported"
      " ORDER BY id + 0",
      {hashes});
  std::set<std::string> new_kernels;
  std::vector<std::int64_t> shared_jobs;
  for (const Row& row : jobs) {
    const v1::Job job = ReadJob(tx, row.Int("id"));
    if (job.winner() == v1::WINNER_SHARED) shared_jobs.push_back(row.Int("id"));
    if (row.Bool("is_new_kernel") && new_kernels.insert(row.Text("kernel_hash")).second) {
      SaveKernel(tx, row, job);
    }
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
  for (const std::string& hash : new_kernels) EnrolBests(tx, hash, shared_jobs);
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
  const std::optional<Row> first = tx.QueryRow(
      kSelectSeries + std::string("WHERE kernel_hash = ANY(alike_kernels($1))"
                                  " AND first_best_id IS NOT NULL ORDER BY first_best_id LIMIT 1"),
      {kernel_hash});
  return !first || first->Text("owner") == name;
}

std::vector<std::string> WithAlikeKernels(Transaction& tx,
                                          const std::vector<std::string>& kernel_hashes) {
  if (kernel_hashes.empty()) return {};
  const std::vector<std::string> alike = PairWithAlike(tx, kernel_hashes).second;
  const std::set<std::string> distinct(alike.begin(), alike.end());
  return {distinct.begin(), distinct.end()};
}

NamedKernel KernelOfName(Transaction& tx, const std::string& name) {
  // As BestIndex does, it takes the newest where there are no series.
  std::vector<std::string> hashes;
  for (const Row& row :
       tx.Query("SELECT kernel_hash FROM jobs j WHERE name = $1 GROUP BY kernel_hash"
                " HAVING EXISTS (SELECT FROM problems p JOIN bests b ON b.problem_id = p.id"
                "  WHERE p.kernel_hash = j.kernel_hash) ORDER BY max(id) DESC",
                {name})) {
    hashes.push_back(row.Text("kernel_hash"));
  }
  std::deque<lookup::KernelFacts> facts;
  std::vector<lookup::KernelVersion> versions;
  for (const v1::KernelRules& rules : ReadKernelRules(tx, hashes)) {
    versions.push_back({.hash = hashes[versions.size()], .facts = &facts.emplace_back(rules)});
  }
  if (const auto meaning = lookup::MeaningOfName(name, versions)) {
    return {.hash = std::string(meaning->kernel_hash), .owner = std::string(meaning->owner)};
  }
  return {.hash = hashes.empty() ? "" : hashes.front(), .owner = ""};
}

}  // namespace tunefleet::server
