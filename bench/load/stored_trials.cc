#include "bench/load/stored_trials.h"

#include <fmt/format.h>

#include <array>

namespace tunefleet::bench {
namespace {

using server::Transaction;

constexpr int kRowsPerBatch = 16;

// All but the id, the problem and the time of finishing.
constexpr auto kCopiedColumns =
    std::to_array({"config",    "setup_key",   "baseline_key", "status",       "message",
                   "time_ms",   "time_low_ms", "time_high_ms", "sample_count", "dropped_samples",
                   "samples",   "metrics",     "compile_ms",   "baseline_ms",  "disagrees",
                   "blameless", "output",      "host",         "device_uuid",  "driver"});

}  // namespace

void MultiplyTrials(server::Database& database, std::int64_t count) {
  const std::int64_t size = database.Transact(
      [](Transaction& tx) { return tx.Query("SELECT count(*) AS n FROM trials").at(0).Int("n"); });
  const std::string copy = fmt::format(
      "WITH problem AS (INSERT INTO problems (kernel_hash, target_id, workload, workload_digest)"
      "  SELECT kernel_hash, target_id, ('{{\"n\":' || -$1::integer || '}}')::json, $1::text"
      "  FROM problems WHERE id = 1 RETURNING id),"
      " search AS (INSERT INTO searches (job_id, target_id, group_index, state, search_status)"
      "  SELECT job_id, target_id, $1, state, search_status FROM searches WHERE id = 1"
      "  RETURNING id),"
      " copied AS (INSERT INTO trials (problem_id, {0})"
      "  SELECT problem.id, {0} FROM trials, problem WHERE problem_id = 1 RETURNING id)"
      " INSERT INTO search_trials (search_id, ordinal, workload_index, trial_id, reused, failed)"
      " SELECT search.id, row_number() OVER () - 1, 0, copied.id, false, false FROM copied, search",
      fmt::join(kCopiedColumns, ", "));
  for (std::int64_t copies = 1; copies * size < count; ++copies) {
    database.Transact([&](Transaction& tx) { tx.Query(copy, {copies}); });
  }
  database.RunAlone("VACUUM ANALYZE");
  database.RunAlone("CHECKPOINT");
}

std::int64_t ReadLatestTrialId(server::Database& database) {
  return database.Transact(
      [](Transaction& tx) { return tx.Query("SELECT max(id) AS id FROM trials").at(0).Int("id"); });
}

void DeleteTrialsAfter(server::Database& database, std::int64_t id) {
  database.Transact([&](Transaction& tx) {
    tx.Query("DELETE FROM search_trials WHERE trial_id > $1", {id});
    tx.Query("DELETE FROM trials WHERE id > $1", {id});
  });
  database.RunAlone("VACUUM trials, search_trials");
}

double TimePlainInserts(server::Database& database, std::chrono::seconds duration) {
  server::Connection connection(database.url());
  connection.Execute("CREATE TABLE plain_trials (LIKE trials INCLUDING ALL)");
  server::Params params;
  std::string values;
  for (const server::Row& row :
       connection.Execute("SELECT * FROM trials ORDER BY id LIMIT $1", {kRowsPerBatch})) {
    values += values.empty() ? "(1" : ", (1";
    for (const char* column : kCopiedColumns) {
      params.emplace_back(row.Text(column));
      values += fmt::format(", ${}", params.size());
    }
    values += ')';
  }
  const std::string insert = fmt::format("INSERT INTO plain_trials (problem_id, {}) VALUES {}",
                                         fmt::join(kCopiedColumns, ", "), values);
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  std::int64_t rows = 0;
  for (; elapsed < duration; elapsed = std::chrono::steady_clock::now() - start) {
    connection.Execute(insert, params);
    rows += kRowsPerBatch;
  }
  connection.Execute("DROP TABLE plain_trials");
  return static_cast<double>(rows) / elapsed.count();
}

}  // namespace tunefleet::bench
