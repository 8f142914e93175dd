#include "server/store/bests.h"

#include <fmt/format.h>

#include "core/identity/sha256.h"
#include "core/wire/durations.h"
#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

v1::BestRevision ToRevision(const Row& row) {
  v1::BestRevision revision;
  revision.set_revision(row.Int("revision"));
  revision.set_change(EnumIn<v1::BestChange>(row, "change"));
  if (row.Has("best")) *revision.mutable_best() = MessageIn<v1::Best>(row, "best");
  if (row.Has("revoked_config")) {
    *revision.mutable_revoked_config() = ToProto(ValuesIn(row, "revoked_config"));
  }
  revision.set_reason(row.Text("reason"));
  *revision.mutable_change_time() = ToProto(row.Time("change_time"));
  return revision;
}

std::optional<v1::BestRevision> FindRevision(Transaction& tx, std::int64_t best_id,
                                             std::int64_t revision) {
  const auto row = tx.QueryRow("SELECT * FROM best_revisions WHERE best_id = $1 AND revision = $2",
                               {best_id, revision});
  return row ? std::optional(ToRevision(*row)) : std::nullopt;
}

// `head` is the best's row, as it is once it points to the new revision, and the time.
v1::BestRevision AppendRevision(Transaction& tx, const Row& head, v1::BestRevision revision) {
  revision.set_revision(head.Int("revision"));
  *revision.mutable_change_time() = ToProto(head.Time("now"));
  const bool revokes = revision.change() == v1::BEST_CHANGE_REVOKED;
  Params row = {head.Int("id"), revision.revision(), ToWord(revision.change()), revision.reason(),
                revokes ? Stored(revision.revoked_config()) : Param(std::nullopt)};
  std::string columns = "best_id, revision, change, reason, revoked_config";
  if (revision.has_best()) {
    v1::Best& best = *revision.mutable_best();
    best.set_revision(revision.revision());
    *best.mutable_publish_time() = revision.change_time();
    row.insert(row.end(), {Stored(best), Stored(best.config()), best.time_ms(), best.speedup(),
                           ToWord(best.verified()), best.job_id()});
    columns += ", best, config, time_ms, speedup, verified, job_id";
  }
  tx.Insert("best_revisions (" + columns + ")", {std::move(row)});
  tx.tally().best_changes.push_back(revision.change());
  tx.Announce(Topic::kBest, head.Int("id"));
  return revision;
}

// The best that `config` displaced, if it did so by being faster and that one may still be served.
std::optional<v1::Best> FindBeaten(Transaction& tx, std::int64_t best_id,
                                   const std::string& config) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT before.best FROM (SELECT revision, change FROM best_revisions"
      "  WHERE best_id = $1 AND config::text = $2 AND change IN ('first', 'better', 'replaced')"
      "  ORDER BY revision DESC LIMIT 1) arrival"
      " JOIN best_revisions before ON best_id = $1 AND before.revision = arrival.revision - 1"
      " WHERE arrival.change = 'better' AND before.config::text NOT IN"
      "  (SELECT config::text FROM revoked_configs WHERE best_id = $1)",
      {best_id, config});
  if (!row || !row->Has("best")) return std::nullopt;
  return MessageIn<v1::Best>(*row, "best");
}

}  // namespace

std::vector<Incumbent> ReadIncumbents(Transaction& tx, const std::vector<std::int64_t>& problem_ids,
                                      const std::string& profile) {
  std::vector<Incumbent> incumbents(problem_ids.size());
  for (const Row& row :
       tx.Query("SELECT place, b.revision, best,"
                " ARRAY(SELECT config::text FROM revoked_configs WHERE best_id = b.id) AS revoked"
                " FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted(problem_id, place)"
                " JOIN bests b USING (problem_id)"
                " JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
                " WHERE profile = $2",
                {problem_ids, profile})) {
    Incumbent& incumbent = incumbents.at(row.Int("place") - 1);
    incumbent.revision = row.Int("revision");
    if (row.Has("best")) incumbent.best = MessageIn<v1::Best>(row, "best");
    for (const std::string& config : row.Texts("revoked")) {
      incumbent.revoked.push_back(ValuesFromJsonText(config));
    }
  }
  return incumbents;
}

void PublishBest(Transaction& tx, std::int64_t problem_id, std::int64_t expected_revision,
                 v1::Best best, v1::BestChange change, const std::string& reason) {
  const std::optional<Row> head = tx.QueryRow(
      "INSERT INTO bests (problem_id, profile, revision) VALUES ($1, $2, 1)"
      " ON CONFLICT (problem_id, profile, series_id, shared)"
      " DO UPDATE SET revision = bests.revision + 1"
      " WHERE bests.revision = $3 RETURNING id, revision, now()",
      {problem_id, best.profile(), expected_revision});
  if (!head) throw Conflict("the best has changed meanwhile");
  v1::BestRevision revision;
  revision.set_change(change);
  revision.set_reason(reason);
  *revision.mutable_best() = std::move(best);
  AppendRevision(tx, *head, std::move(revision));
}

void WithdrawBest(Transaction& tx, std::int64_t problem_id, const v1::Best& best,
                  const std::string& reason) {
  const std::optional<Row> head = tx.QueryRow(
      "UPDATE bests SET revision = revision + 1"
      " WHERE problem_id = $1 AND profile = $2 AND revision = $3 RETURNING id, revision, now()",
      {problem_id, best.profile(), best.revision()});
  if (!head) throw Conflict("the best has changed meanwhile");
  v1::BestRevision revision;
  revision.set_change(v1::BEST_CHANGE_REVOKED);
  revision.set_reason(reason);
  *revision.mutable_revoked_config() = best.config();
  AppendRevision(tx, *head, std::move(revision));
}

BestHead LockBest(Transaction& tx, const v1::BestKey& key) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT b.id, revision FROM bests b JOIN problems p ON p.id = problem_id"
      " JOIN targets t ON t.id = target_id WHERE kernel_hash = $1 AND device = $2 AND toolkit = $3"
      "  AND workload_digest = $4 AND profile = $5 FOR NO KEY UPDATE OF b",
      {key.kernel_hash(), key.device(), key.toolkit(),
       Sha256Hex(ToJsonText(FromProto(key.workload()))),
       key.profile().empty() ? "time_ms" : key.profile()});
  if (!row) throw Error(Error::Code::kNotFound, "there is no best under this key");
  return {.id = row->Int("id"), .revision = row->Int("revision")};
}

v1::BestRevision RevokeBest(Transaction& tx, const v1::RevokeBestRequest& request) {
  const auto [id, served] = LockBest(tx, request.key());
  if (request.revision() != 0 && request.revision() != served) {
    if (request.revision() < served) {
      const std::optional<v1::BestRevision> next = FindRevision(tx, id, request.revision() + 1);
      if (next && next->change() == v1::BEST_CHANGE_REVOKED) return *next;
    }
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("the current revision is {}, not {}", served, request.revision()));
  }
  const std::optional<v1::BestRevision> current = FindRevision(tx, id, served);
  if (!current || !current->has_best()) {
    throw Error(Error::Code::kNotFound, "the best under this key was revoked already");
  }

  const std::string config = ToJsonText(FromProto(current->best().config()));
  tx.Insert("revoked_configs (best_id, config)", {{id, config}});
  v1::BestRevision revision;
  revision.set_change(v1::BEST_CHANGE_REVOKED);
  revision.set_reason(request.reason());
  *revision.mutable_revoked_config() = current->best().config();
  if (auto beaten = FindBeaten(tx, id, config)) *revision.mutable_best() = *std::move(beaten);
  const Rows head = tx.Query(
      "UPDATE bests SET revision = revision + 1 WHERE id = $1 RETURNING id, revision, now()", {id});
  return AppendRevision(tx, head.at(0), std::move(revision));
}

void PardonRevoked(Transaction& tx, const std::vector<std::int64_t>& problem_ids,
                   const std::string& profile) {
  tx.Query(
      "DELETE FROM revoked_configs USING bests"
      " WHERE best_id = id AND problem_id = ANY($1) AND profile = $2",
      {problem_ids, profile});
}

v1::ListBestRevisionsResponse ListBestRevisions(Transaction& tx,
                                                const v1::ListBestRevisionsRequest& request) {
  if (request.kernel_hash().empty() && request.job_name().empty()) {
    throw BadInput("give a kernel_hash or a job_name");
  }
  const int size = PageSize(request.page_size(), 500);
  std::vector<std::int64_t> position = PagePosition(request.page_token(), {0, 0});
  v1::ListBestRevisionsResponse page;
  std::size_t bytes = 0;
  for (const Row& row :
       tx.Query("SELECT r.*, kernel_hash, device, toolkit, workload, profile FROM best_revisions r"
                " JOIN bests b ON b.id = best_id JOIN problems p ON p.id = problem_id"
                " JOIN targets t ON t.id = target_id"
                " WHERE kernel_hash IN (SELECT $1::text UNION SELECT kernel_hash FROM jobs WHERE "
                "name = $2)"
                "  AND (best_id > $3 OR best_id = $3 AND r.revision < $4)"
                " ORDER BY best_id, r.revision DESC LIMIT $5",
                {request.kernel_hash(), request.job_name(), position[0], position[1], size + 1})) {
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
    *entry.mutable_revision() = ToRevision(row);
    bytes += entry.ByteSizeLong();
  }
  return page;
}

}  // namespace tunefleet::server
