#include "server/store/imports.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/identity/record_digest.h"
#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/job_status.h"
#include "server/store/jobs.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kImportBatchBytes = 4 << 20;
constexpr std::size_t kPlacementsPerInsert = 50'000;
constexpr int kFastestImportsRead = 500;
constexpr int kOtherImportsRead = 4500;
constexpr int kMostJobsAsked = 1000;

// Stands in for the kernel hash of imported problems. Names that users give would not do, since a
// file is to be known again under any name.
std::string ImportedKernelOf(const v1::Job& job) {
  std::set<std::string> names;
  for (const v1::Parameter& parameter : job.parameters()) names.insert(parameter.name());
  RecordDigest digest;
  digest.AddEach("parameter", names);
  return "imported:" + digest.FinishHex();
}

std::string_view BytesOfDoubles(std::span<const double> numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

// Asks for the newest job of each name as its next search would.
std::vector<std::string> FindGuidedJobs(Transaction& tx, const Import& import,
                                        std::int64_t search_id) {
  const auto is_recorded = [&](const v1::Parameter& parameter) {
    return std::ranges::count(import.job.parameters(), parameter.name(), &v1::Parameter::name) > 0;
  };
  const auto is_ours = [&](const ImportedSource& source) {
    return std::ranges::count(source.search_ids, search_id) > 0;
  };
  std::set<std::string> names;
  for (const Row& row :
       tx.Query("SELECT max(id) AS id, name, kernel_hash, now() + interval '1 s' AS later FROM jobs"
                " WHERE NOT imported GROUP BY name, kernel_hash ORDER BY 1 DESC LIMIT $1",
                {kMostJobsAsked})) {
    const v1::Job job = ReadJob(tx, row.Int("id"));
    if (job.search().has_warm_start() && !job.search().warm_start()) continue;
    if (std::ranges::any_of(job.parameters(), is_recorded) &&
        std::ranges::any_of(
            FindImportedSources(tx, row.Text("kernel_hash"), KernelNames(row.Text("name"), job),
                                job, row.Time("later")),
            is_ours)) {
      names.insert(row.Text("name"));
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

ImportedTrial::ImportedTrial(const v1::Trial& trial)
    : config_(ToJsonText(FromProto(trial.config()))) {
  const v1::Measurement& given = trial.measurement();
  const std::string_view samples = BytesOfDoubles(
      {given.samples_ms().data(), static_cast<std::size_t>(given.samples_ms_size())});
  samples_ = Compress(samples);
  metrics_ = ToJsonText(Values(given.metrics().begin(), given.metrics().end()));
  if (trial.has_finish_time()) finish_time_ = FromProto(trial.finish_time());

  measurement_.set_status(given.status());
  measurement_.set_message(given.message());
  if (given.status() == v1::TRIAL_STATUS_OK) {
    const double time_ms = given.time_ms();
    measurement_.set_time_ms(time_ms);
    measurement_.set_time_low_ms(given.time_low_ms() > 0 ? std::min(given.time_low_ms(), time_ms)
                                                         : time_ms);
    measurement_.set_time_high_ms(std::max(given.time_high_ms(), time_ms));
  }
  measurement_.set_sample_count(samples.empty() ? given.sample_count() : given.samples_ms_size());
  measurement_.set_dropped_samples(given.dropped_samples());
  measurement_.set_compile_ms(given.compile_ms());
  measurement_.set_baseline_ms(given.baseline_ms());
  measurement_.set_disagrees(given.disagrees());
  measurement_.set_blameless(given.blameless());
  measurement_.set_output(given.output());

  RecordDigest digest;
  digest.Add("config", config_);
  digest.Add("status", ToWord(given.status()));
  digest.Add("times", BytesOfDoubles(std::array{measurement_.time_ms(), given.compile_ms()}));
  digest.Add("samples", samples);
  digest.Add("metrics", metrics_);
  digest.Add("message", given.message());
  key_ = digest.FinishHex();
}

std::size_t ImportedTrial::bytes() const {
  return sizeof(ImportedTrial) + config_.size() + key_.size() + samples_.size() + metrics_.size() +
         measurement_.message().size() + measurement_.output().size();
}

// The steps of one SaveImport.
class ImportWriter {
 public:
  ImportWriter(Transaction& tx, const Import& import) : tx_(tx), import_(import) {}

  v1::ImportTrialsResponse Save() && {
    LockProblems();
    v1::ImportTrialsResponse response;
    for (Part& part : parts_) response.set_added(response.added() + SaveNewTrials(part));
    const std::optional<std::int64_t> earlier = response.added() == 0 ? FindJob() : std::nullopt;
    response.set_created(!earlier);
    *response.mutable_status() = ReadJobStatus(tx_, earlier ? *earlier : SaveJob());
    return response;
  }

 private:
  struct Part {
    const ImportedSearch* search = nullptr;
    std::int64_t target_id = 0;
    std::int64_t problem_id = 0;
    std::vector<std::int64_t> trial_ids = {};
    std::vector<bool> known = {};
  };

  // Two imports of one file then take turns, and the second finds the trials of the first.
  void LockProblems() {
    const std::string kernel = ImportedKernelOf(import_.job);
    std::vector<std::int64_t> ids;
    for (const ImportedSearch& search : import_.searches) {
      v1::Target target;
      target.set_device(search.status.device());
      target.set_toolkit(search.status.toolkit());
      const std::int64_t target_id = SaveTarget(tx_, target, /*authoritative=*/false);
      const Values workload = FromProto(search.status.workloads(0).values());
      ids.push_back(SaveProblems(tx_, kernel, target_id, {workload}).at(0));
      parts_.push_back({.search = &search, .target_id = target_id, .problem_id = ids.back()});
    }
    tx_.Query("SELECT FROM problems WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE", {ids});
  }

  // Returns how many there were.
  std::int64_t SaveNewTrials(Part& part) {
    std::unordered_map<std::string, std::int64_t> ids;
    const auto note_ids = [&ids](const Rows& rows) {
      for (const Row& row : rows) ids.emplace(row.Text("setup_key"), row.Int("id"));
    };
    note_ids(
        tx_.Query("SELECT id, setup_key FROM trials WHERE problem_id = $1", {part.problem_id}));
    std::vector<const ImportedTrial*> batch;
    std::size_t bytes = 0;
    for (const ImportedTrial& trial : part.search->trials) {
      part.known.push_back(ids.contains(trial.key_));
      if (part.known.back()) continue;
      batch.push_back(&trial);
      bytes += trial.bytes();
      if (bytes < kImportBatchBytes) continue;
      note_ids(InsertBatch(part.problem_id, std::exchange(batch, {})));
      bytes = 0;
    }
    if (!batch.empty()) note_ids(InsertBatch(part.problem_id, batch));
    for (const ImportedTrial& trial : part.search->trials) {
      part.trial_ids.push_back(ids.at(trial.key_));
    }
    return std::count(part.known.begin(), part.known.end(), false);
  }

  // An array for each column: PostgreSQL then plans one small statement, not thousands of values.
  Rows InsertBatch(std::int64_t problem_id, const std::vector<const ImportedTrial*>& batch) {
    constexpr std::size_t kColumns = 17;
    std::vector<Params> columns(kColumns);
    for (const ImportedTrial* trial : batch) {
      const v1::Measurement& m = trial->measurement_;
      std::array<Param, kColumns> row = {
          trial->config_,
          trial->key_,
          ToWord(m.status()),
          m.message(),
          m.time_ms(),
          m.time_low_ms(),
          m.time_high_ms(),
          m.sample_count(),
          m.compile_ms(),
          m.dropped_samples(),
          Bytes{trial->samples_},
          trial->metrics_,
          m.baseline_ms(),
          m.disagrees(),
          m.blameless(),
          m.output(),
          trial->finish_time_ ? Param(*trial->finish_time_) : Param("now")};
      for (std::size_t c = 0; c < kColumns; ++c) columns[c].push_back(std::move(row[c]));
    }
    Params params = {problem_id};
    for (const Params& column : columns) params.emplace_back(column);
    return tx_.Query(
        "INSERT INTO trials (problem_id, baseline_key, host, device_uuid, driver, config, "
        "setup_key,"
        "  status, message, time_ms, time_low_ms, time_high_ms, sample_count, compile_ms,"
        "  dropped_samples, samples, metrics, baseline_ms, disagrees, blameless, output,"
        "  finish_time)"
        " SELECT $1, '', '', '', '', unnest($2::json[]), unnest($3::text[]), unnest($4::text[]),"
        "  unnest($5::text[]), unnest($6::float8[]), unnest($7::float8[]), unnest($8::float8[]),"
        "  unnest($9::int[]), unnest($10::float8[]), unnest($11::int[]), unnest($12::bytea[]),"
        "  unnest($13::json[]), unnest($14::float8[]), unnest($15::bool[]), unnest($16::bool[]),"
        "  unnest($17::text[]), unnest($18::timestamptz[])"
        " RETURNING id, setup_key",
        params);
  }

  // An earlier import that has every trial, and lacks no name that this one gives.
  std::optional<std::int64_t> FindJob() {
    std::vector<std::int64_t> ids;
    for (const Part& part : parts_) std::ranges::copy(part.trial_ids, std::back_inserter(ids));
    const std::optional<Row> row = tx_.QueryRow(
        "SELECT j.id FROM (SELECT search_id, count(*) FROM unnest($1::bigint[]) wanted(id),"
        "  LATERAL (SELECT search_id FROM search_trials WHERE trial_id = wanted.id OFFSET 0) placed"
        "  GROUP BY 1) held"
        " JOIN searches s ON s.id = search_id JOIN jobs j ON j.id = job_id"
        " WHERE $2 IN ('', j.name) AND $3 IN ('', j.kernel_hash)"
        " GROUP BY j.id HAVING sum(count) = $4 ORDER BY j.id LIMIT 1",
        {ids, import_.kernel_name, import_.kernel_hash, ids.size()});
    return row ? std::optional(row->Int("id")) : std::nullopt;
  }

  std::int64_t SaveJob() {
    const std::string& objective = import_.job.objective().metric();
    const std::int64_t id =
        tx_.Query(
               "INSERT INTO jobs (name, kernel_hash, objective, profile, job, submitter, notes,"
               "  imported, state, start_time, finish_time, digest, question_key, priority,"
               "  remeasure, tunes_on_miss, awaited_targets, id) OVERRIDING SYSTEM VALUE"
               " VALUES ($1, $2, $3, $3, $4, $5, $6, true, 'succeeded', now(), now(), '', '', 0,"
               "  false, false, '{}',"
               "  CASE WHEN $7 THEN 0 ELSE nextval(pg_get_serial_sequence('jobs', 'id')) END)"
               " RETURNING id",
               {import_.job.name(), import_.kernel_hash, objective, Stored(import_.job),
                import_.submitter, std::vector{import_.note}, import_.dry_run})
            .at(0)
            .Int("id");
    for (std::size_t index = 0; index < parts_.size(); ++index) SavePart(id, index);
    return id;
  }

  void SavePart(std::int64_t job_id, std::size_t index) {
    const Part& part = parts_[index];
    const std::int64_t search_id =
        tx_.Query(
               "INSERT INTO searches (job_id, target_id, group_index, search_status, state,"
               " start_time) VALUES ($1, $2, $3, $4, 'succeeded', now()) RETURNING id",
               {job_id, part.target_id, index, Stored(part.search->status)})
            .at(0)
            .Int("id");
    tx_.Insert("imported_searches (search_id, problem_id, kernel_name)",
               {{search_id, part.problem_id, import_.kernel_name}});
    for (std::size_t first = 0; first < part.trial_ids.size(); first += kPlacementsPerInsert) {
      Params ids;
      Params known;
      Params failed;
      for (std::size_t at = first; at < part.trial_ids.size() && ids.size() < kPlacementsPerInsert;
           ++at) {
        ids.emplace_back(part.trial_ids[at]);
        known.emplace_back(part.known[at]);
        failed.emplace_back(part.search->trials[at].measurement_.status() != v1::TRIAL_STATUS_OK);
      }
      tx_.Query(
          "INSERT INTO search_trials (search_id, ordinal, workload_index, trial_id, reused, failed)"
          " SELECT $1, $2 + place - 1, 0, id, known, failed"
          " FROM unnest($3::bigint[], $4::bool[], $5::bool[])"
          "  WITH ORDINALITY AS given(id, known, failed, place)",
          {search_id, first, ids, known, failed});
    }
  }

  Transaction& tx_;
  const Import& import_;
  std::vector<Part> parts_;
};

v1::ImportTrialsResponse SaveImport(Transaction& tx, const Import& import) {
  if (!import.dry_run) return ImportWriter(tx, import).Save();
  tx.Query("SAVEPOINT dry_run");
  v1::ImportTrialsResponse response = ImportWriter(tx, import).Save();
  for (std::string& name : FindGuidedJobs(tx, import, response.status().searches(0).id())) {
    response.add_guided_jobs(std::move(name));
  }
  tx.Query("ROLLBACK TO dry_run");
  return response;
}

std::vector<std::string> KernelNames(const std::string& job_name, const v1::Job& job) {
  const std::string& entry = job.kernel().entry();
  return {job_name, entry, entry.substr(0, entry.find('<'))};
}

std::vector<ImportedSource> FindImportedSources(Transaction& tx, const std::string& kernel_hash,
                                                const std::vector<std::string>& names,
                                                const v1::Job& job,
                                                std::chrono::system_clock::time_point time) {
  std::vector<ImportedSource> sources;
  for (const Row& row : tx.Query(
           "SELECT p.id, device, toolkit, architecture, workload, array_agg(search_id) AS searches,"
           " bool_or(j.kernel_hash = $1) AS has_hash"
           " FROM imported_searches i JOIN searches s ON s.id = search_id"
           " JOIN jobs j ON j.id = job_id JOIN problems p ON p.id = problem_id"
           " JOIN targets t ON t.id = p.target_id"
           " WHERE submit_time < $4 AND (j.kernel_hash = $1 OR j.name = ANY($2)"
           "  OR j.kernel_hash = '' AND kernel_name = '' AND p.kernel_hash = $3)"
           " GROUP BY p.id, t.id ORDER BY p.id DESC LIMIT 2000",
           {kernel_hash, names, ImportedKernelOf(job), time})) {
    sources.push_back({.problem = {.id = row.Int("id"),
                                   .kernel_hash = row.Bool("has_hash") ? kernel_hash : "",
                                   .device = row.Text("device"),
                                   .toolkit = row.Text("toolkit"),
                                   .architecture = row.Text("architecture"),
                                   .workload = ValuesIn(row, "workload"),
                                   .has_trials = true},
                       .search_ids = row.Ints("searches")});
  }
  return sources;
}

std::vector<StoredTrial> ReadImportedTrials(Transaction& tx, const ImportedSource& source) {
  std::vector<StoredTrial> trials;
  // A setup_key is a digest, so its order is as good as random, and the same on every server.
  // OFFSET 0 keeps to the indexes, since the planner has no statistics of a fresh import.
  for (const Row& row :
       tx.Query("WITH telling AS MATERIALIZED (SELECT t.* FROM"
                "  (SELECT DISTINCT trial_id FROM search_trials WHERE search_id = ANY($1)) placed,"
                "  LATERAL (SELECT id, setup_key, nullif(time_ms, 0) AS time_ms FROM trials"
                "   WHERE id = trial_id AND status NOT IN ('bad_timing', 'machine_error')"
                "    AND NOT blameless OFFSET 0) t)"
                " SELECT config, status, time_ms, metrics FROM ("
                "  (SELECT id FROM telling ORDER BY time_ms, id LIMIT $2) UNION"
                "  (SELECT id FROM telling ORDER BY setup_key COLLATE \"C\" LIMIT $3)) chosen,"
                " LATERAL (SELECT config, status, time_ms, metrics FROM trials WHERE id = chosen.id"
                "  OFFSET 0) t ORDER BY chosen.id DESC",
                {source.search_ids, kFastestImportsRead, kOtherImportsRead})) {
    StoredTrial& trial = trials.emplace_back();
    trial.config = row.Text("config");
    trial.measurement.set_status(EnumIn<v1::TrialStatus>(row, "status"));
    trial.measurement.set_time_ms(row.Double("time_ms"));
    for (const auto& [name, value] : ValuesIn(row, "metrics")) {
      (*trial.measurement.mutable_metrics())[name] = AsNumber(value).value_or(0);
    }
  }
  return trials;
}

}  // namespace tunefleet::server
