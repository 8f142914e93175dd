#include "server/store/misses.h"

#include <map>

#include "core/base/text.h"
#include "core/identity/record_digest.h"
#include "core/wire/durations.h"
#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

// For a query on `misses m`. A best does not count if its job has since posed another problem,
// which is to be tuned on a miss.
const char* const kStillMissing =
    " NOT EXISTS (SELECT FROM targets t JOIN problems p ON p.target_id = t.id"
    "  JOIN bests b ON b.problem_id = p.id"
    "  JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
    "  WHERE (p.kernel_hash, t.device, t.toolkit, b.profile)"
    "   = (m.kernel_hash, m.device, m.toolkit, m.profile)"
    "   AND p.workload_digest = encode(sha256(convert_to(m.workload::text, 'UTF8')), 'hex')"
    "   AND r.config IS NOT NULL AND NOT EXISTS (SELECT FROM series s JOIN series newer"
    "    USING (kernel_hash, profile, owner, name) WHERE s.id = b.series_id"
    "    AND newer.job_id > s.job_id AND newer.job_id IN (SELECT id FROM jobs WHERE "
    "tunes_on_miss))) ";

}  // namespace

BestKey BestKeyIn(const Row& row) {
  return {.kernel_hash = row.Text("kernel_hash"),
          .profile = row.Text("profile"),
          .device = row.Text("device"),
          .toolkit = row.Text("toolkit"),
          .workload = ValuesIn(row, "workload")};
}

void StoreMisses(Transaction& tx, const std::vector<MissCount>& misses) {
  std::map<std::string, Params> by_key;  // In one order on all servers, so that none deadlock.
  for (const auto& [key, count, last_time] : misses) {
    const std::vector<std::string> parts = {key.kernel_hash, key.device, key.toolkit,
                                            ToJsonText(key.workload), key.profile};
    if (!std::ranges::all_of(parts, IsCleanText)) continue;
    RecordDigest digest;
    digest.AddEach("part", parts);
    const std::string id = digest.FinishHex();
    by_key[id] = {id, parts[0], parts[1], parts[2], parts[3], parts[4], count, last_time};
  }
  std::vector<Params> rows;
  rows.reserve(by_key.size());
  for (auto& [id, row] : by_key) rows.push_back(std::move(row));
  const Rows stored =
      tx.Insert("misses (key, kernel_hash, device, toolkit, workload, profile, count, last_time)",
                std::move(rows),
                "ON CONFLICT (key) DO UPDATE SET count = misses.count + excluded.count,"
                " last_time = greatest(misses.last_time, excluded.last_time)"
                " RETURNING xmax = 0 AS is_new");
  if (std::ranges::none_of(stored, [](const Row& row) { return row.Bool("is_new"); })) return;
  // A count is worth half as much for each day of silence, so that old keys make room for new.
  tx.Query(
      "DELETE FROM misses WHERE key IN (SELECT key FROM misses"
      " ORDER BY ln(count) / ln(2) + extract(epoch FROM last_time) / 86400 DESC OFFSET $1)",
      {kMostStoredMisses});
}

v1::ListMissesResponse ListMisses(Transaction& tx, const v1::ListMissesRequest& request) {
  const int size = PageSize(request.page_size(), 1000);
  const std::int64_t skipped = PagePosition(request.page_token(), {0})[0];
  v1::ListMissesResponse page;
  for (const Row& row : tx.Query(std::string("SELECT * FROM misses m WHERE") + kStillMissing +
                                     "ORDER BY count DESC, key OFFSET $1 LIMIT $2",
                                 {std::max<std::int64_t>(skipped, 0), size + 1})) {
    if (page.misses_size() == size) {
      page.set_next_page_token(PageToken({skipped + size}));
      break;
    }
    v1::Miss& miss = *page.add_misses();
    miss.set_kernel_hash(row.Text("kernel_hash"));
    miss.set_device(row.Text("device"));
    miss.set_toolkit(row.Text("toolkit"));
    *miss.mutable_workload() = ToProto(ValuesIn(row, "workload"));
    miss.set_profile(row.Text("profile"));
    miss.set_count(row.Int("count"));
    *miss.mutable_last_time() = ToProto(row.Time("last_time"));
    if (row.Has("job_id")) miss.set_job_id(row.Int("job_id"));
  }
  return page;
}

std::vector<OpenMiss> ReadOpenMisses(Transaction& tx, const std::vector<std::int64_t>& target_ids,
                                     const std::vector<std::int64_t>& except_parents) {
  std::vector<OpenMiss> misses;
  for (const Row& row :
       tx.Query(std::string(
                    "SELECT m.*, targets.id AS target_id, parent.id AS parent_id FROM misses m"
                    " JOIN (SELECT kernel_hash, profile, max(id) AS id FROM jobs"
                    "  WHERE tunes_on_miss AND state <> 'cancelled' GROUP BY 1, 2) parent"
                    "  USING (kernel_hash, profile)"
                    " JOIN targets USING (device, toolkit)"
                    " WHERE targets.id = ANY($1) AND parent.id <> ALL($2)"
                    "  AND weighed_for IS DISTINCT FROM parent.id"
                    // Its own workloads are about to get their bests.
                    "  AND (SELECT finish_time IS NOT NULL FROM jobs WHERE id = parent.id) AND") +
                    kStillMissing + "ORDER BY count DESC LIMIT 100",
                {target_ids, except_parents})) {
    misses.push_back({.id = row.Text("key"),
                      .key = BestKeyIn(row),
                      .target_id = row.Int("target_id"),
                      .parent_id = row.Int("parent_id")});
  }
  return misses;
}

void CloseMiss(Transaction& tx, const OpenMiss& miss, std::optional<std::int64_t> job_id) {
  tx.Query("UPDATE misses SET weighed_for = $2, job_id = coalesce($3, job_id) WHERE key = $1",
           {miss.id, miss.parent_id, job_id});
}

std::int64_t CountRecentChildren(Transaction& tx, std::int64_t parent_id) {
  tx.Query("SELECT FROM jobs WHERE id = $1 FOR NO KEY UPDATE", {parent_id});
  return tx
      .Query(
          "SELECT count(*) FROM jobs WHERE parent_id = $1 AND submit_time > now() - interval '1 h'",
          {parent_id})
      .at(0)
      .Int("count");
}

}  // namespace tunefleet::server
