#include "server/store/problems.h"

#include <map>

#include "core/identity/sha256.h"
#include "server/store/codec.h"

namespace tunefleet::server {

std::int64_t SaveTarget(Transaction& tx, const v1::Target& target, bool authoritative) {
  const std::optional<Row> known =
      tx.QueryRow("SELECT id, target FROM targets WHERE device = $1 AND toolkit = $2",
                  {target.device(), target.toolkit()});
  if (known) {
    const auto stored = MessageIn<v1::Target>(*known, "target");
    const bool same = stored.architecture() == target.architecture() &&
                      stored.backend() == target.backend() && stored.kind() == target.kind() &&
                      FromProto(stored.limits()) == FromProto(target.limits());
    if (same || !authoritative) return known->Int("id");
  }
  return tx
      .Insert("targets (device, toolkit, architecture, target)",
              {{target.device(), target.toolkit(), target.architecture(), Stored(target)}},
              "ON CONFLICT (device, toolkit) DO UPDATE"
              " SET architecture = excluded.architecture, target = excluded.target RETURNING id")
      .at(0)
      .Int("id");
}

v1::Target ReadTarget(Transaction& tx, std::int64_t id) {
  return MessageIn<v1::Target>(tx.Query("SELECT target FROM targets WHERE id = $1", {id}).at(0),
                               "target");
}

std::vector<v1::Target> ReadTargetsOfJob(Transaction& tx, std::int64_t job_id) {
  std::vector<v1::Target> targets;
  for (const Row& row : tx.Query("SELECT target FROM targets WHERE id IN (SELECT target_id FROM "
                                 "searches WHERE job_id = $1)",
                                 {job_id})) {
    targets.push_back(MessageIn<v1::Target>(row, "target"));
  }
  return targets;
}

std::vector<std::int64_t> SaveProblems(Transaction& tx, const std::string& kernel_hash,
                                       std::int64_t target_id,
                                       const std::vector<Values>& workloads) {
  std::vector<std::string> digests;
  std::vector<Params> rows;
  for (const Values& workload : workloads) {
    const std::string text = ToJsonText(workload);
    digests.push_back(Sha256Hex(text));
    rows.push_back({kernel_hash, target_id, text, digests.back()});
  }
  tx.Insert("problems (kernel_hash, target_id, workload, workload_digest)", std::move(rows),
            "ON CONFLICT DO NOTHING");
  std::vector<std::int64_t> ids;
  for (const Row& row : tx.Query(
           "SELECT id FROM unnest($3::text[]) WITH ORDINALITY AS wanted(workload_digest, place)"
           " JOIN problems USING (workload_digest)"
           " WHERE kernel_hash = $1 AND target_id = $2 ORDER BY place",
           {kernel_hash, target_id, digests})) {
    ids.push_back(row.Int("id"));
  }
  return ids;
}

std::vector<RelatedProblem> FindRelatedProblems(Transaction& tx, const std::string& kernel_hash,
                                                const std::string& job_name) {
  std::vector<RelatedProblem> related;
  for (const Row& row : tx.Query(
           "SELECT p.id, kernel_hash, device, toolkit, architecture, workload, has_trials"
           " FROM problems p JOIN targets t ON t.id = p.target_id,"
           "  LATERAL (SELECT EXISTS (SELECT FROM trials WHERE problem_id = p.id AND status = 'ok')"
           "           AS has_trials) found"
           " WHERE kernel_hash IN (SELECT $1::text UNION SELECT kernel_hash FROM jobs WHERE name = "
           "$2)"
           "  AND (has_trials OR EXISTS (SELECT FROM hints WHERE problem_id = p.id))"
           " ORDER BY kernel_hash = $1 DESC, p.id DESC LIMIT 2000",
           {kernel_hash, job_name})) {
    related.push_back({.id = row.Int("id"),
                       .kernel_hash = row.Text("kernel_hash"),
                       .device = row.Text("device"),
                       .toolkit = row.Text("toolkit"),
                       .architecture = row.Text("architecture"),
                       .workload = ValuesIn(row, "workload"),
                       .has_trials = row.Bool("has_trials")});
  }
  return related;
}

}  // namespace tunefleet::server
