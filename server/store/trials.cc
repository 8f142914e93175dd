#include "server/store/trials.h"

#include <bit>
#include <cstring>
#include <map>

#include "core/identity/sha256.h"
#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/problems.h"

namespace tunefleet::server {
namespace {

static_assert(std::endian::native == std::endian::little, "samples are stored as they lie");

// What ToMeasurement reads, apart from the message.
const std::string& MeasurementColumns() {
  static const std::string kColumns =
      "status, time_ms, time_low_ms, time_high_ms, sample_count, dropped_samples, metrics,"
      " compile_ms, baseline_ms, disagrees, blameless, beyond_limits";
  return kColumns;
}

std::string SelectStoredTrial() {
  return "SELECT t.id, config, setup_key, baseline_key, device_uuid, inputs,"
         " left(message, 600) AS message, " +
         MeasurementColumns();
}

std::string PackSamples(const v1::Measurement& measurement) {
  std::string bytes(measurement.samples_ms_size() * sizeof(double), '\0');
  if (!bytes.empty()) std::memcpy(bytes.data(), measurement.samples_ms().data(), bytes.size());
  return Compress(bytes);
}

void UnpackSamples(const std::string& packed, v1::Measurement& measurement) {
  const std::string bytes = Decompress(packed);
  const std::size_t count = bytes.size() / sizeof(double);
  if (count == 0) return;
  measurement.mutable_samples_ms()->Resize(static_cast<int>(count), 0);
  std::memcpy(measurement.mutable_samples_ms()->mutable_data(), bytes.data(),
              count * sizeof(double));
}

v1::Measurement ToMeasurement(const Row& row) {
  v1::Measurement measurement;
  measurement.set_status(EnumIn<v1::TrialStatus>(row, "status"));
  measurement.set_message(row.Text("message"));
  measurement.set_time_ms(row.Double("time_ms"));
  measurement.set_time_low_ms(row.Double("time_low_ms"));
  measurement.set_time_high_ms(row.Double("time_high_ms"));
  measurement.set_sample_count(row.SmallInt("sample_count"));
  measurement.set_dropped_samples(row.SmallInt("dropped_samples"));
  for (const auto& [name, value] : ValuesIn(row, "metrics")) {
    (*measurement.mutable_metrics())[name] = AsNumber(value).value_or(0);
  }
  measurement.set_compile_ms(row.Double("compile_ms"));
  measurement.set_baseline_ms(row.Double("baseline_ms"));
  measurement.set_disagrees(row.Bool("disagrees"));
  measurement.set_blameless(row.Bool("blameless"));
  measurement.set_beyond_limits(row.Bool("beyond_limits"));
  return measurement;
}

StoredTrial ToStoredTrial(const Row& row) {
  return {.id = row.Int("id"),
          .config = row.Text("config"),
          .setup_key = row.Text("setup_key"),
          .baseline_key = row.Text("baseline_key"),
          .device_uuid = row.Text("device_uuid"),
          .measurement = ToMeasurement(row),
          .inputs = row.Text("inputs")};
}

std::vector<StoredTrial> ToStoredTrials(const Rows& rows) {
  std::vector<StoredTrial> trials;
  trials.reserve(rows.size());
  for (const Row& row : rows) trials.push_back(ToStoredTrial(row));
  return trials;
}

v1::Trial ToTrial(const Row& row) {
  v1::Trial trial;
  trial.set_id(row.Int("id"));
  trial.set_device(row.Text("device"));
  trial.set_toolkit(row.Text("toolkit"));
  *trial.mutable_workload() = ToProto(ValuesIn(row, "workload"));
  *trial.mutable_config() = ToProto(ValuesIn(row, "config"));
  v1::Measurement& measurement = *trial.mutable_measurement() = ToMeasurement(row);
  measurement.set_output(row.Text("output"));
  if (row.Has("samples")) UnpackSamples(row.Binary("samples"), measurement);
  trial.set_reused(row.Bool("reused"));
  trial.set_host(row.Text("host"));
  trial.set_device_uuid(row.Text("device_uuid"));
  trial.set_driver(row.Text("driver"));
  *trial.mutable_finish_time() = ToProto(row.Time("finish_time"));
  return trial;
}

Params Placement(const TrialSlot& slot, std::int64_t trial_id, bool reused,
                 const v1::Measurement& measurement) {
  return {slot.search_id, slot.ordinal, slot.workload_index,
          trial_id,       reused,       measurement.status() != v1::TRIAL_STATUS_OK};
}

void InsertPlacements(Transaction& tx, std::vector<Params> placements) {
  tx.Insert("search_trials (search_id, ordinal, workload_index, trial_id, reused, failed)",
            std::move(placements));
}

}  // namespace

void InsertTrials(Transaction& tx, const std::vector<NewTrial>& trials) {
  std::vector<Params> rows;
  for (const NewTrial& trial : trials) {
    const v1::Measurement& m = trial.measurement;
    tx.tally().trials.push_back(m.status());
    const Values metrics(m.metrics().begin(), m.metrics().end());
    rows.push_back({ToWord(m.status()),
                    m.time_ms(),
                    m.time_low_ms(),
                    m.time_high_ms(),
                    m.sample_count(),
                    m.dropped_samples(),
                    ToJsonText(metrics),
                    m.compile_ms(),
                    m.baseline_ms(),
                    m.disagrees(),
                    m.blameless(),
                    m.beyond_limits(),
                    m.message(),
                    m.output(),
                    Bytes{PackSamples(m)},
                    trial.problem_id,
                    trial.config,
                    trial.setup_key,
                    trial.baseline_key,
                    trial.inputs,
                    trial.provenance.host,
                    trial.provenance.device_uuid,
                    trial.provenance.driver});
  }
  const Rows ids = tx.Insert("trials (" + MeasurementColumns() +
                                 ", message, output, samples, problem_id, config, setup_key,"
                                 " baseline_key, inputs, host, device_uuid, driver)",
                             std::move(rows), "RETURNING id");
  std::vector<Params> placements;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    placements.push_back(Placement(trials[i].slot, ids[i].Int("id"), false, trials[i].measurement));
  }
  InsertPlacements(tx, std::move(placements));
}

void InsertReusedTrials(Transaction& tx, const std::vector<PlacedTrial>& trials) {
  std::vector<Params> placements;
  placements.reserve(trials.size());
  tx.tally().reused_trials += trials.size();
  for (const PlacedTrial& placed : trials) {
    placements.push_back(Placement(placed.slot, placed.trial.id, true, placed.trial.measurement));
  }
  InsertPlacements(tx, std::move(placements));
}

std::vector<PlacedTrial> ReadSearchTrials(Transaction& tx, std::int64_t search_id,
                                          const std::vector<std::int64_t>& ordinals) {
  std::vector<PlacedTrial> trials;
  for (const Row& row : tx.Query(
           SelectStoredTrial() +
               ", ordinal, workload_index, reused FROM unnest($2::bigint[]) AS wanted(n),"
               " LATERAL (SELECT * FROM search_trials WHERE search_id = $1 AND ordinal = n"
               "  OFFSET 0) placed, LATERAL (SELECT * FROM trials WHERE id = trial_id OFFSET 0) t"
               " ORDER BY ordinal, workload_index",
           {search_id, ordinals})) {
    trials.push_back({.slot = {search_id, row.Int("ordinal"), row.SmallInt("workload_index")},
                      .trial = ToStoredTrial(row),
                      .reused = row.Bool("reused")});
  }
  return trials;
}

std::vector<StoredTrial> ReadFailures(Transaction& tx, std::int64_t search_id,
                                      const std::vector<std::string>& configs) {
  return ToStoredTrials(tx.Query(SelectStoredTrial() +
                                     " FROM search_trials JOIN trials t ON t.id = trial_id"
                                     " WHERE search_id = $1 AND failed AND config::text = ANY($2)",
                                 {search_id, configs}));
}

std::int64_t ReadOrdinalEnd(Transaction& tx, std::int64_t search_id) {
  return tx
      .Query("SELECT coalesce(max(ordinal) + 1, 0) AS n FROM search_trials WHERE search_id = $1",
             {search_id})
      .at(0)
      .Int("n");
}

std::vector<StoredTrial> ReadReusableTrials(Transaction& tx, std::int64_t problem_id,
                                            const std::vector<std::string>& drivers,
                                            std::int64_t before_id, std::size_t most) {
  return ToStoredTrials(tx.Query(
      SelectStoredTrial() +
          " FROM unnest(alike_problems(ARRAY[$1::bigint])) AS alike(problem), LATERAL ("
          "  SELECT * FROM trials WHERE problem_id BETWEEN problem AND problem"
          "  AND driver = ANY($2)"
          "  AND status IN ('ok', 'compile_error', 'launch_error', 'crashed', 'wrong_result')"
          // A warning may be about the very comment or indent that has changed.
          "  AND (problem = $1 OR status <> 'compile_error' OR message NOT LIKE '%-Werror%')"
          "  AND NOT blameless AND id < $3 ORDER BY problem_id DESC, id DESC LIMIT $4) t"
          " ORDER BY id DESC LIMIT $4",
      {problem_id, drivers, before_id, most}));
}

std::vector<StoredTrial> ReadTellingTrials(Transaction& tx, std::int64_t problem_id,
                                           std::chrono::system_clock::time_point time, bool hints) {
  if (!hints) {
    return ToStoredTrials(
        tx.Query(SelectStoredTrial() +
                     " FROM trials t WHERE problem_id BETWEEN $1 AND $1 AND finish_time < $2"
                     " AND status <> 'bad_timing' AND NOT blameless"
                     " ORDER BY problem_id DESC, id DESC LIMIT 5000",
                 {problem_id, time}));
  }
  std::vector<StoredTrial> trials;
  for (const Row& row : tx.Query("SELECT config, time_ms FROM hints WHERE problem_id = $1"
                                 " AND report_time < $2 ORDER BY report_time DESC LIMIT 5000",
                                 {problem_id, time})) {
    StoredTrial& trial = trials.emplace_back();
    trial.config = row.Text("config");
    trial.measurement.set_status(row.Has("time_ms") ? v1::TRIAL_STATUS_OK
                                                    : v1::TRIAL_STATUS_LAUNCH_ERROR);
    if (row.Has("time_ms")) trial.measurement.set_time_ms(row.Double("time_ms"));
  }
  return trials;
}

void ExcuseCompileErrors(Transaction& tx, std::int64_t search_id) {
  tx.Query(
      "UPDATE trials SET blameless = true WHERE status = 'compile_error'"
      " AND id IN (SELECT trial_id FROM search_trials WHERE search_id = $1 AND NOT reused)",
      {search_id});
}

// The failure came of the files that the final had, which may be newer than the trial's.
void OverturnTrial(Transaction& tx, std::int64_t id, const v1::Measurement& failure) {
  tx.Query(
      "UPDATE trials SET status = $2, message = $3, time_ms = 0, time_low_ms = 0, time_high_ms = 0,"
      " disagrees = $4, inputs = coalesce((SELECT f.inputs FROM finals f"
      "  JOIN search_trials USING (search_id) WHERE trial_id = $1 AND report IS NOT NULL"
      "  ORDER BY f.finish_time DESC LIMIT 1), inputs) WHERE id = $1",
      {id, ToWord(failure.status()), failure.message(), failure.disagrees()});
  tx.Query("UPDATE search_trials SET failed = true WHERE trial_id = $1", {id});
}

void SaveHints(Transaction& tx, const v1::ReportHintsRequest& request) {
  const std::int64_t target_id = SaveTarget(tx, request.target(), /*authoritative=*/false);
  const std::int64_t problem_id =
      SaveProblems(tx, request.kernel_hash(), target_id, {FromProto(request.workload())}).at(0);
  std::map<std::string, std::optional<double>> times_ms;
  for (const v1::ReportHintsRequest::Hint& hint : request.hints()) {
    times_ms[ToJsonText(FromProto(hint.config()))] =
        hint.failed() ? std::nullopt : std::optional(hint.time_ms());
  }
  std::vector<Params> rows;
  rows.reserve(times_ms.size());
  for (const auto& [config, time_ms] : times_ms) {
    rows.push_back({problem_id, Sha256Hex(config), config, time_ms});
  }
  tx.Insert("hints (problem_id, config_digest, config, time_ms)", std::move(rows),
            "ON CONFLICT (problem_id, config_digest)"
            " DO UPDATE SET time_ms = excluded.time_ms, report_time = now()");
}

v1::ListTrialsResponse ListTrials(Transaction& tx, const v1::ListTrialsRequest& request) {
  const int size = PageSize(request.page_size(), request.include_samples() ? 200 : 1000);
  std::vector<std::int64_t> position = PagePosition(request.page_token(), {0, 0, 0});
  v1::ListTrialsResponse page;
  std::size_t bytes = 0;
  // Each search's part of the page comes straight from its index, however many trials it has.
  for (const Row& row : tx.Query(
           "SELECT t.id, search_id, ordinal, workload_index, reused, device, toolkit, workload,"
           " config, message, output, host, device_uuid, driver, finish_time,"
           " CASE WHEN $6 THEN samples END AS samples, " +
               MeasurementColumns() +
               " FROM (SELECT placed.* FROM"
               "  (SELECT id FROM searches WHERE job_id = $1 AND id >= $2 ORDER BY id) s, LATERAL ("
               "   SELECT * FROM search_trials WHERE search_id = s.id AND (failed OR NOT $5)"
               "    AND (search_id, ordinal, workload_index) > ($2, $3, $4::bigint)"
               "   ORDER BY ordinal, workload_index LIMIT $7) placed"
               "  ORDER BY s.id, ordinal, workload_index LIMIT $7) page"
               " JOIN trials t ON t.id = trial_id JOIN problems p ON p.id = problem_id"
               " JOIN targets ON targets.id = target_id ORDER BY search_id, ordinal, "
               "workload_index",
           {request.job_id(), position[0], position[1], position[2], request.failed_only(),
            request.include_samples(), size + 1})) {
    if (page.trials_size() == size || bytes > kFullPageBytes) {
      page.set_next_page_token(PageToken(position));
      break;
    }
    position = {row.Int("search_id"), row.Int("ordinal"), row.Int("workload_index")};
    bytes += (*page.add_trials() = ToTrial(row)).ByteSizeLong();
  }
  return page;
}

}  // namespace tunefleet::server
