#include "server/store/revokes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/identity/sha256.h"
#include "core/lookup/config_filter.h"
#include "server/store/bests.h"
#include "server/store/codec.h"
#include "server/store/series.h"
#include "server/store/tokens.h"

namespace tunefleet::server {
namespace {

// One of the bests under a key.
struct BestSlot {
  std::int64_t id = 0;
  std::int64_t revision = 0;
  std::optional<v1::Best> best;
  std::string owner;
  std::string form;
  std::optional<v1::JobRules> rules;
};

// In the order in which lookups take them. They stay as they are during this transaction.
std::vector<BestSlot> LockSlots(Transaction& tx, const v1::BestKey& key) {
  const std::optional<Row> problem = tx.QueryRow(
      "SELECT p.id FROM problems p JOIN targets t ON t.id = target_id WHERE kernel_hash = $1"
      " AND device = $2 AND toolkit = $3 AND workload_digest = $4 FOR NO KEY UPDATE OF p",
      {key.kernel_hash(), key.device(), key.toolkit(),
       Sha256Hex(ToJsonText(FromProto(key.workload())))});
  std::vector<BestSlot> slots;
  for (const Row& row : tx.Query(
           "SELECT b.id, b.series_id, b.shared, b.revision, best, rules,"
           " coalesce(owner, '') AS owner, coalesce(form, '') AS form FROM bests b"
           " JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
           " LEFT JOIN series s ON s.id = series_id"
           " WHERE problem_id = $1 AND b.profile = $2 ORDER BY b.id + 0",
           {problem ? problem->Int("id") : 0, key.profile().empty() ? "time_ms" : key.profile()})) {
    slots.push_back({.id = row.Int("id"),
                     .revision = row.Int("revision"),
                     .best = row.Has("best") ? std::optional(BestIn(row)) : std::nullopt,
                     .owner = row.Text("owner"),
                     .form = row.Text("form"),
                     .rules = std::nullopt});
    if (row.Has("rules")) slots.back().rules = MessageIn<v1::JobRules>(row, "rules");
  }
  std::ranges::stable_sort(slots, std::greater(), [](const BestSlot& slot) {
    return std::pair(slot.best.has_value(), slot.best ? slot.best->precedence() : 0);
  });
  return slots;
}

// The best that the slot's config displaced, if it did so by being faster and that one may still be
// served.
std::optional<v1::Best> FindBeaten(Transaction& tx, const BestSlot& slot) {
  const std::optional<Row> arrival = tx.QueryRow(
      "SELECT revision, change FROM best_revisions WHERE best_id = $1 AND config::text = $2"
      " AND change IN ('first', 'better', 'replaced') ORDER BY revision DESC LIMIT 1",
      {slot.id, Stored(slot.best.value().config())});
  if (!arrival || arrival->Text("change") != "better") return std::nullopt;
  return FindRestorable(tx, slot.id, arrival->Int("revision") - 1,
                        slot.rules ? &*slot.rules : nullptr);
}

v1::BestRevision RevokeSlot(Transaction& tx, const BestSlot& slot, const std::string& reason) {
  v1::BestRevision revision;
  revision.set_change(v1::BEST_CHANGE_REVOKED);
  revision.set_reason(reason);
  *revision.mutable_revoked_config() = slot.best.value().config();
  if (auto beaten = FindBeaten(tx, slot)) *revision.mutable_best() = *std::move(beaten);
  return AppendRevision(tx, slot.id, slot.revision, std::move(revision));
}

Error NotPermitted(const std::string& who, std::string_view deed, const Revoker& revoker) {
  return {Error::Code::kPermissionDenied,
          fmt::format("only {}an admin may {}, and this token is \"{}\"",
                      who.empty() ? "" : who + " or ", deed, revoker.name)};
}

v1::BestRevision Lift(Transaction& tx, const std::vector<BestSlot>& slots,
                      const v1::RevokeBestRequest& request, const Revoker& revoker) {
  std::vector<std::int64_t> ids;
  ids.reserve(slots.size());
  for (const BestSlot& slot : slots) ids.push_back(slot.id);
  const std::optional<Row> row = tx.QueryRow(
      "SELECT best_id, revision, c.config, coalesce(revoker, '') AS revoker"
      " FROM revoked_configs c JOIN best_revisions USING (best_id, revision)"
      " WHERE best_id = ANY($1) AND $2::bigint IN (0, best_id) AND $3::bigint IN (0, revision)"
      " ORDER BY change_time DESC LIMIT 1",
      {ids, request.key().best_id(), request.revision()});
  if (!row) throw Error(Error::Code::kNotFound, "no such revoke is in force under this key");
  const std::string& name = row->Text("revoker");
  if (!revoker.is_admin && name != revoker.name) {
    throw NotPermitted(name.empty() ? "" : fmt::format("its revoker \"{}\"", name),
                       "lift this revoke", revoker);
  }
  const BestSlot& slot = *std::ranges::find(slots, row->Int("best_id"), &BestSlot::id);
  tx.Query("DELETE FROM revoked_configs WHERE best_id = $1 AND revision = $2",
           {slot.id, row->Int("revision")});
  v1::BestRevision revision;
  revision.set_change(v1::BEST_CHANGE_LIFTED);
  revision.set_reason(request.reason());
  *revision.mutable_revoked_config() = ToProto(ValuesIn(*row, "config"));
  if (slot.best) *revision.mutable_best() = *slot.best;
  return AppendRevision(tx, slot.id, slot.revision, std::move(revision));
}

}  // namespace

std::optional<v1::Best> FindRestorable(Transaction& tx, std::int64_t best_id, std::int64_t revision,
                                       const v1::JobRules* rules) {
  const std::optional<Row> row = tx.QueryRow(
      "SELECT best, b.id, b.series_id, b.shared FROM best_revisions r"
      " JOIN bests b ON b.id = best_id JOIN problems p ON p.id = problem_id"
      " WHERE b.id = $1 AND r.revision = $2 AND EXISTS (SELECT FROM jobs WHERE id = r.job_id)"
      " AND r.config::text NOT IN (SELECT config::text"
      "  FROM revoked_configs JOIN bests o ON o.id = best_id"
      "  WHERE o.problem_id = ANY(alike_problems(ARRAY[p.id])) AND o.profile = b.profile"
      "  AND (binds_all OR o.id = b.id))"
      " AND NOT EXISTS (SELECT FROM faults f"
      "  WHERE f.kernel_hash = ANY(alike_kernels(p.kernel_hash))"
      "  AND (f.target_id, config_digest) = (p.target_id, digest_of(r.config::text))"
      "  AND f.workload::text = p.workload::text)",
      {best_id, revision});
  if (!row) return std::nullopt;
  v1::Best best = BestIn(*row);
  if (rules != nullptr &&
      !lookup::ConfigFilter(*rules).Objection(best, best.target().limits()).empty()) {
    return std::nullopt;
  }
  return best;
}

v1::BestRevision RevokeBest(Transaction& tx, const v1::RevokeBestRequest& request,
                            const Revoker& revoker) {
  const std::vector<BestSlot> slots = LockSlots(tx, request.key());
  const auto slot = request.key().best_id() == 0
                        ? slots.begin()
                        : std::ranges::find(slots, request.key().best_id(), &BestSlot::id);
  if (slot == slots.end()) throw Error(Error::Code::kNotFound, "there is no best under this key");
  if (request.undo()) return Lift(tx, slots, request, revoker);

  if (request.revision() != 0 && request.revision() != slot->revision) {
    if (request.revision() < slot->revision) {
      const auto next = FindRevision(tx, slot->id, request.revision() + 1);
      if (next && next->change() == v1::BEST_CHANGE_REVOKED) return *next;
    }
    throw Error(Error::Code::kFailedPrecondition, fmt::format("the current revision is {}, not {}",
                                                              slot->revision, request.revision()));
  }
  if (!slot->best) {
    throw Error(Error::Code::kNotFound, "the best under this key was revoked already");
  }
  const bool is_first = IsFirstOwner(tx, request.key().kernel_hash(), revoker.name);
  if (!revoker.is_admin && !(slot->rules && is_first)) {
    const std::string submitter = ReadSubmitter(tx, slot->best->job_id());
    if (submitter != revoker.name) {
      throw NotPermitted(submitter.empty() ? "" : fmt::format("its submitter \"{}\"", submitter),
                         "revoke this job's best", revoker);
    }
  }

  const bool binds_all = revoker.is_admin || is_first;
  const Values config = FromProto(slot->best->config());
  tx.Insert("revoked_configs (best_id, config, revision, revoker, binds_all)",
            {{slot->id, ToJsonText(config), slot->revision + 1, revoker.name, binds_all}});
  v1::BestKey key = request.key();
  for (const std::string& hash : WithAlikeKernels(tx, {key.kernel_hash()})) {
    key.set_kernel_hash(hash);
    for (const BestSlot& other : LockSlots(tx, key)) {
      if (other.id != slot->id && other.best && FromProto(other.best->config()) == config &&
          other.form == slot->form && (binds_all || other.owner == slot->owner)) {
        RevokeSlot(tx, other, request.reason());
      }
    }
  }
  v1::BestRevision revision = RevokeSlot(tx, *slot, request.reason());
  revision.set_in_force(true);
  return revision;
}

}  // namespace tunefleet::server
