#include "server/store/garbage.h"

#include <fmt/format.h>

#include "core/wire/durations.h"
#include "server/store/blobs.h"
#include "server/store/codec.h"
#include "server/store/fleet.h"
#include "tunefleet/v1/lease.pb.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::days kDefaultGarbageAge(30);
constexpr std::int64_t kMostGarbageAgeS = 100LL * 365 * 24 * 60 * 60;
constexpr std::int64_t kTrialsPerSweep = 5000;

// For a query on `jobs j` whose $1 is the cut-off.
constexpr const char* kJobIsRecent = "(j.finish_time IS NULL OR j.finish_time >= $1)";

struct Sweep {
  Database& database;
  std::chrono::system_clock::time_point cut_off;
  bool dry_run;
  v1::CollectGarbageResponse done{};

  void Free(std::int64_t bytes) { done.set_freed_bytes(done.freed_bytes() + bytes); }
};

void SweepTrials(Sweep& sweep) {
  const std::string none = Compress({});
  const std::int64_t last_id = sweep.database.Transact([](Transaction& tx) {
    return tx.Query("SELECT coalesce(max(id), 0) AS id FROM trials").at(0).Int("id");
  });
  const std::string sql = fmt::format(
      "WITH old AS (SELECT id, length(samples) - length($4::bytea) AS bytes FROM trials t"
      "  WHERE id > $2 AND id <= $3 AND finish_time < $1 AND length(samples) > length($4::bytea)"
      "   AND NOT EXISTS (SELECT FROM search_trials JOIN searches s ON s.id = search_id"
      "    JOIN jobs j ON j.id = job_id WHERE trial_id = t.id AND {} OFFSET 0)),"
      " emptied AS (UPDATE trials SET samples = $4 WHERE id = ANY(ARRAY(SELECT id FROM old))"
      "  AND NOT $5)"
      " SELECT count(*) AS trials, coalesce(sum(bytes), 0) AS bytes FROM old",
      kJobIsRecent);
  for (std::int64_t after = 0; after < last_id; after += kTrialsPerSweep) {
    const Row row = sweep.database.Transact([&](Transaction& tx) {
      return tx
          .Query(sql, {sweep.cut_off, after, after + kTrialsPerSweep, Bytes{none}, sweep.dry_run})
          .at(0);
    });
    sweep.done.set_trials(sweep.done.trials() + row.Int("trials"));
    sweep.Free(row.Int("bytes"));
  }
}

// The bytes that its samples took, or nothing if it has none. A verdict is read from the samples,
// so the final can no longer stand in for another.
std::optional<std::int64_t> EmptyFinal(Transaction& tx, std::int64_t id, bool dry_run) {
  const std::string before =
      tx.Query("SELECT report FROM finals WHERE id = $1", {id}).at(0).Binary("report");
  auto report = ParseStored<v1::Report>(Decompress(before));
  bool had_samples = false;
  for (v1::Outcome& outcome : *report.mutable_outcomes()) {
    for (v1::Measurement& measurement : *outcome.mutable_measurements()) {
      had_samples = had_samples || !measurement.samples_ms().empty();
      measurement.clear_samples_ms();
    }
  }
  if (!had_samples) return std::nullopt;
  const std::string after = Compress(report.SerializeAsString());
  if (!dry_run) {
    tx.Query("UPDATE finals SET report = $2, decisive = false WHERE id = $1", {id, Bytes{after}});
  }
  return std::max<std::int64_t>(0, std::ssize(before) - std::ssize(after));
}

// The final of a job whose winner is served is the evidence for it, and stays. A job may have ended
// on the final of an earlier one that had the same trials.
void SweepFinals(Sweep& sweep) {
  const Rows finals = sweep.database.Transact([&](Transaction& tx) {
    return tx.Query(
        fmt::format(
            "WITH spared AS MATERIALIZED (SELECT s.id FROM searches s JOIN jobs j ON j.id = job_id"
            "  WHERE {} OR j.id IN (SELECT job_id FROM bests b JOIN best_revisions r"
            "   ON (r.best_id, r.revision) = (b.id, b.revision))),"
            " needed AS (SELECT id FROM spared UNION SELECT search_id FROM search_trials"
            "  WHERE trial_id IN (SELECT (SELECT max(trial_id) FROM search_trials"
            "   WHERE search_id = spared.id AND NOT failed) FROM spared))"
            " SELECT id FROM finals WHERE report IS NOT NULL"
            "  AND NOT EXISTS (SELECT FROM needed WHERE needed.id = search_id)",
            kJobIsRecent),
        {sweep.cut_off});
  });
  for (const Row& row : finals) {
    const std::optional<std::int64_t> bytes = sweep.database.Transact(
        [&](Transaction& tx) { return EmptyFinal(tx, row.Int("id"), sweep.dry_run); });
    if (!bytes) continue;
    sweep.done.set_finals(sweep.done.finals() + 1);
    sweep.Free(*bytes);
  }
}

// A kernel's latest job with tune_on_miss may be run again at any time. A blob that no job has
// named yet may be waiting for one, unless the disk has no room for that job.
void SweepBlobs(Sweep& sweep) {
  const bool is_full = IsDiskFull(sweep.database.Transact(ReadHoldUp));
  const std::string unused = fmt::format(
      "SELECT id, size_bytes FROM blobs b WHERE ({} OR digest IS NOT NULL AND create_time < $1"
      " AND ({} OR create_time < now() - interval '1 hour'"
      "  OR EXISTS (SELECT FROM job_blobs WHERE blob_id = b.id))"
      " AND NOT EXISTS (SELECT FROM job_blobs JOIN jobs j ON j.id = job_id"
      "  WHERE blob_id = b.id AND ({} OR j.id IN (SELECT max(id) FROM jobs"
      "   WHERE tunes_on_miss AND state <> 'cancelled' GROUP BY kernel_hash, profile))))",
      kBlobIsAbandoned, is_full, kJobIsRecent);
  for (const Row& blob : sweep.database.Transact(
           [&](Transaction& tx) { return tx.Query(unused, {sweep.cut_off}); })) {
    const std::int64_t id = blob.Int("id");
    const auto remove = [&](Transaction& tx) {
      // A job that is being submitted holds its blobs, and shows once we have the lock.
      tx.Query("SELECT FROM blobs WHERE id = $1 FOR UPDATE", {id});
      if (!tx.QueryRow(unused + " AND id = $2", {sweep.cut_off, id})) return false;
      tx.Query("DELETE FROM job_blobs WHERE blob_id = $1", {id});
      DeleteBlob(tx, id);
      return true;
    };
    if (!sweep.dry_run && !sweep.database.Transact(remove)) continue;
    sweep.done.set_blobs(sweep.done.blobs() + 1);
    sweep.Free(blob.Int("size_bytes"));
  }
}

// Small blobs share a table, which VACUUM shortens. It needs a little room for that.
void VacuumBlobs(Database& database) {
  try {
    database.RunAlone("VACUUM blob_chunks");
  } catch (const DatabaseError& error) {
    if (error.trouble() != Trouble::kFull) throw;
    database.RunAlone("DROP TABLE IF EXISTS spare_room");
    database.RunAlone("VACUUM blob_chunks");
  }
  database.RunAlone("SELECT pg_advisory_xact_lock(7479); SELECT keep_spare_room()");
}

}  // namespace

v1::CollectGarbageResponse CollectGarbage(Database& database,
                                          const v1::CollectGarbageRequest& request) {
  const google::protobuf::Duration& asked = request.older_than();
  if (asked.seconds() < 0 || asked.nanos() < 0 || asked.seconds() > kMostGarbageAgeS) {
    throw BadInput("must be between 0 and 100 years", "older_than");
  }
  const std::chrono::nanoseconds age =
      request.has_older_than() ? FromProto(asked) : kDefaultGarbageAge;
  const auto cut_off = database.Transact([&](Transaction& tx) {
    return tx.Query("SELECT now() - $1::interval AS time", {age}).at(0).Time("time");
  });
  Sweep sweep{.database = database, .cut_off = cut_off, .dry_run = request.dry_run()};
  // Blobs go first, since the other sweeps write rows anew and so need room.
  SweepBlobs(sweep);
  if (!sweep.dry_run) VacuumBlobs(database);
  SweepTrials(sweep);
  SweepFinals(sweep);
  if (sweep.done.freed_bytes() > 0 && !sweep.dry_run) {
    database.RunAlone("VACUUM (TRUNCATE false) trials, finals");
  }
  return sweep.done;
}

}  // namespace tunefleet::server
