#include "server/store/bests.h"

#include <algorithm>

#include "core/lookup/config_filter.h"
#include "core/wire/durations.h"
#include "server/store/codec.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

// What ToRevision reads, of `best_revisions r` and `bests b`.
const char* const kRevisionColumns =
    "SELECT r.*, b.id, b.series_id, b.shared, EXISTS (SELECT FROM revoked_configs c"
    " WHERE (c.best_id, c.revision) = (r.best_id, r.revision)) AS in_force";

v1::BestRevision ToRevision(const Row& row) {
  v1::BestRevision revision;
  revision.set_revision(row.Int("revision"));
  revision.set_change(EnumIn<v1::BestChange>(row, "change"));
  if (row.Has("best")) *revision.mutable_best() = BestIn(row);
  if (row.Has("revoked_config")) {
    *revision.mutable_revoked_config() = ToProto(ValuesIn(row, "revoked_config"));
  }
  revision.set_reason(row.Text("reason"));
  *revision.mutable_change_time() = ToProto(row.Time("change_time"));
  revision.set_in_force(row.Bool("in_force"));
  return revision;
}

// `head` is the best's row, as it is once it points to the new revision, and the time.
v1::BestRevision InsertRevision(Transaction& tx, const std::optional<Row>& head,
                                v1::BestRevision revision) {
  if (!head) throw Conflict("the best has changed meanwhile");
  revision.set_revision(head->Int("revision"));
  *revision.mutable_change_time() = ToProto(head->Time("now"));
  const bool names_config =
      revision.change() == v1::BEST_CHANGE_REVOKED || revision.change() == v1::BEST_CHANGE_LIFTED;
  Params row = {head->Int("id"), revision.revision(), ToWord(revision.change()), revision.reason(),
                names_config ? Stored(revision.revoked_config()) : Param(std::nullopt)};
  std::string columns = "best_id, revision, change, reason, revoked_config";
  if (revision.has_best()) {
    v1::Best& best = *revision.mutable_best();
    best.set_id(head->Int("id"));
    best.set_revision(revision.revision());
    *best.mutable_publish_time() = revision.change_time();
    row.insert(row.end(), {Stored(best), Stored(best.config()), best.time_ms(), best.speedup(),
                           ToWord(best.verified()), best.job_id()});
    columns += ", best, config, time_ms, speedup, verified, job_id";
  }
  tx.Insert("best_revisions (" + columns + ")", {std::move(row)});
  tx.tally().best_changes.push_back(revision.change());
  tx.Announce(Topic::kBest, head->Int("id"));
  return revision;
}

// Those whose history is asked for, unless it is that of all.
std::optional<std::vector<std::int64_t>> SeriesOfProblem(
    Transaction& tx, const v1::ListBestRevisionsRequest& request) {
  if (!request.has_job()) return std::nullopt;
  std::vector<std::int64_t> ids = {0};
  for (const std::string& hash : WithAlikeKernels(tx, {request.kernel_hash()})) {
    for (const v1::Series& series : ReadSeries(tx, hash)) {
      if (!lookup::Conflicts(series.rules(), request.job())) ids.push_back(series.id());
    }
  }
  return ids;
}

}  // namespace

int TrustIn(v1::Verification verification) {
  if (verification == v1::VERIFICATION_REFERENCE || verification == v1::VERIFICATION_EXPECTED)
    return 2;
  return verification == v1::VERIFICATION_BASELINE ? 1 : 0;
}

v1::Best BestIn(const Row& row) {
  auto best = MessageIn<v1::Best>(row, "best");
  best.set_id(row.Int("id"));
  best.set_series_id(row.Int("series_id"));
  best.set_shared(row.Bool("shared"));
  return best;
}

std::vector<CurrentBest> ReadCurrentBests(Transaction& tx,
                                          const std::vector<std::int64_t>& problem_ids,
                                          const std::string& profile, const v1::Series& series,
                                          bool shared) {
  tx.Query("SELECT FROM problems WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE", {problem_ids});
  std::vector<CurrentBest> current_bests(problem_ids.size());
  for (const Row& row : tx.Query(
           "SELECT place, config FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted(id, place),"
           " unnest(alike_problems(ARRAY[wanted.id])) AS alike(problem_id)"
           " JOIN bests b USING (problem_id) JOIN revoked_configs ON best_id = b.id"
           " WHERE EXISTS (SELECT FROM revoked_configs) AND profile = $2"
           " AND (binds_all OR $3 = (SELECT owner FROM series WHERE id = b.series_id))",
           {problem_ids, profile, series.owner()})) {
    current_bests.at(row.Int("place") - 1).revoked.push_back(ValuesIn(row, "config"));
  }
  for (const Row& row : tx.Query(
           "SELECT place, b.id, b.series_id, b.shared, b.revision, best"
           " FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted(problem, place),"
           " LATERAL (SELECT * FROM bests WHERE (problem_id, profile) = (problem, $2) OFFSET 0) b,"
           " LATERAL (SELECT best FROM best_revisions"
           "  WHERE (best_id, revision) = (b.id, b.revision) OFFSET 0) r ORDER BY b.id",
           {problem_ids, profile})) {
    CurrentBest& current = current_bests.at(row.Int("place") - 1);
    if (row.Int("series_id") == series.id() && row.Bool("shared") == shared) {
      current.id = row.Int("id");
      current.revision = row.Int("revision");
      if (row.Has("best")) current.best = BestIn(row);
    } else if (row.Has("best")) {
      current.others.push_back(BestIn(row));
    }
  }
  // A revoke that has left it standing was for another problem.
  for (CurrentBest& current : current_bests) {
    if (current.best) std::erase(current.revoked, FromProto(current.best->config()));
  }
  return current_bests;
}

v1::Best PublishBest(Transaction& tx, std::int64_t problem_id, std::int64_t expected_revision,
                     v1::Best best, v1::BestChange change, const std::string& reason) {
  const std::optional<Row> head = tx.QueryRow(
      "INSERT INTO bests (problem_id, profile, series_id, shared, revision)"
      " VALUES ($1, $2, $3, $4, 1) ON CONFLICT (problem_id, profile, series_id, shared)"
      " DO UPDATE SET revision = bests.revision + 1"
      " WHERE bests.revision = $5 RETURNING id, revision, now()",
      {problem_id, best.profile(), best.series_id(), best.shared(), expected_revision});
  v1::BestRevision revision;
  revision.set_change(change);
  revision.set_reason(reason);
  *revision.mutable_best() = std::move(best);
  return InsertRevision(tx, head, std::move(revision)).best();
}

v1::BestRevision AppendRevision(Transaction& tx, std::int64_t best_id, std::int64_t current,
                                v1::BestRevision revision) {
  return InsertRevision(
      tx,
      tx.QueryRow("UPDATE bests SET revision = revision + 1"
                  " WHERE id = $1 AND revision = $2 RETURNING id, revision, now()",
                  {best_id, current}),
      std::move(revision));
}

void WithdrawBest(Transaction& tx, const v1::Best& best, const std::string& reason) {
  v1::BestRevision revision;
  revision.set_change(v1::BEST_CHANGE_REVOKED);
  revision.set_reason(reason);
  *revision.mutable_revoked_config() = best.config();
  AppendRevision(tx, best.id(), best.revision(), std::move(revision));
}

std::optional<v1::BestRevision> FindRevision(Transaction& tx, std::int64_t best_id,
                                             std::int64_t revision) {
  const auto row =
      tx.QueryRow(kRevisionColumns + std::string(" FROM best_revisions r JOIN bests b ON b.id = "
                                                 "best_id WHERE b.id = $1 AND r.revision = $2"),
                  {best_id, revision});
  return row ? std::optional(ToRevision(*row)) : std::nullopt;
}

v1::ListBestRevisionsResponse ListBestRevisions(Transaction& tx,
                                                const v1::ListBestRevisionsRequest& request) {
  if (request.kernel_hash().empty() && request.job_name().empty()) {
    throw BadInput("give a kernel_hash or a job_name");
  }
  const int size = PageSize(request.page_size(), 500);
  std::vector<std::int64_t> position = PagePosition(request.page_token(), {0, 0});
  const auto [hash, owner] = request.job_name().empty()
                                 ? NamedKernel{.hash = request.kernel_hash(), .owner = ""}
                                 : KernelOfName(tx, request.job_name());
  v1::ListBestRevisionsResponse page;
  page.set_name_owner(owner);
  std::size_t bytes = 0;
  for (const Row& row : tx.Query(
           kRevisionColumns +
               std::string(
                   ", p.kernel_hash, device, toolkit, workload, b.profile,"
                   " coalesce(s.name, '') AS name, coalesce(owner, '') AS owner"
                   " FROM best_revisions r JOIN bests b ON b.id = best_id"
                   " JOIN problems p ON p.id = problem_id JOIN targets t ON t.id = target_id"
                   " LEFT JOIN series s ON s.id = series_id "
                   " WHERE p.kernel_hash = ANY(alike_kernels($1)) AND (p.kernel_hash = $1"
                   "  OR (best_id, r.revision) IN (SELECT best_id, revision FROM revoked_configs))"
                   "  AND ($2 = '' OR coalesce(s.name, $2) = $2)"
                   "  AND ($6::bigint[] IS NULL OR series_id = ANY($6))"
                   "  AND (best_id > $3 OR best_id = $3 AND r.revision < $4)"
                   " ORDER BY best_id, r.revision DESC LIMIT $5"),
           {hash, request.job_name(), position[0], position[1], size + 1,
            SeriesOfProblem(tx, request)})) {
    if (page.entries_size() == size || bytes > kFullPageBytes) {
      page.set_next_page_token(PageToken(position));
      break;
    }
    position = {row.Int("best_id"), row.Int("revision")};
    auto& entry = *page.add_entries();
    v1::BestKey& key = *entry.mutable_key();
    key.set_kernel_hash(row.Text("kernel_hash"));
    key.set_device(row.Text("device"));
    key.set_toolkit(row.Text("toolkit"));
    *key.mutable_workload() = ToProto(ValuesIn(row, "workload"));
    key.set_profile(row.Text("profile"));
    key.set_best_id(row.Int("id"));
    *entry.mutable_revision() = ToRevision(row);
    entry.set_job_name(row.Text("name"));
    entry.set_owner(row.Text("owner"));
    entry.set_shared(row.Bool("shared"));
    bytes += entry.ByteSizeLong();
  }
  return page;
}

}  // namespace tunefleet::server
