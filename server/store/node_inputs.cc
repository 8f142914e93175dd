#include "server/store/node_inputs.h"

#include <map>

#include "core/identity/sha256.h"
#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

// So that a long history of edits to a header costs a search no more than a short one.
constexpr int kVersionsOfTrialChecked = 4;
constexpr int kMostInputsChecked = 4096;

std::string DigestOfInputs(const v1::NodeInputs& inputs) {
  const std::string bytes = inputs.SerializeAsString();
  return bytes.empty() ? "" : Sha256Hex(bytes);
}

}  // namespace

std::vector<std::string> SaveNodeInputs(Transaction& tx,
                                        const std::vector<const v1::NodeInputs*>& inputs) {
  std::vector<std::string> digests;
  std::map<std::string, const v1::NodeInputs*> distinct;
  for (const v1::NodeInputs* each : inputs) {
    digests.push_back(DigestOfInputs(*each));
    if (!digests.back().empty()) distinct.emplace(digests.back(), each);
  }
  if (distinct.empty()) return digests;
  for (const Row& row :
       tx.Query("SELECT digest FROM node_inputs WHERE digest = ANY($1)", {digests})) {
    distinct.erase(row.Text("digest"));
  }
  std::vector<Params> rows;
  for (const auto& [digest, each] : distinct) {
    rows.push_back({digest, Bytes{Compress(each->SerializeAsString())}, each->lacking()});
  }
  tx.Insert("node_inputs (digest, node_inputs, lacking)", std::move(rows),
            "ON CONFLICT DO NOTHING");
  return digests;
}

void SaveFinalInputs(Transaction& tx, std::int64_t final_id, std::int64_t problem_id,
                     const std::string& digest) {
  tx.Query("UPDATE finals SET inputs = $2, inputs_problem_id = $3 WHERE id = $1",
           {final_id, digest, problem_id});
}

std::vector<v1::NodeInputs> OpenInputCheck(Transaction& tx, std::int64_t job_id,
                                           std::int64_t search_id,
                                           const std::vector<std::int64_t>& problem_ids) {
  std::vector<v1::NodeInputs> unasked;
  for (const Row& row : tx.Query(
           "WITH of_trials AS (SELECT inputs FROM (SELECT id, inputs, row_number() OVER"
           "   (PARTITION BY setup_key ORDER BY id DESC) AS age FROM trials"
           "   WHERE problem_id = ANY(alike_problems($3)) AND inputs <> '' AND NOT blameless) t"
           "  WHERE age <= $4 GROUP BY inputs ORDER BY max(id) DESC LIMIT $5),"
           " of_finals AS (SELECT inputs FROM finals WHERE decisive AND inputs_problem_id = ANY($3)"
           "  GROUP BY inputs ORDER BY max(id) DESC LIMIT $5),"
           " asked AS (INSERT INTO input_checks (job_id, search_id, digest)"
           "  SELECT $1, $2, digest FROM (TABLE of_trials UNION TABLE of_finals) used"
           "  JOIN node_inputs ON digest = inputs ON CONFLICT DO NOTHING RETURNING digest)"
           " SELECT node_inputs FROM asked JOIN node_inputs USING (digest)",
           {job_id, search_id, problem_ids, kVersionsOfTrialChecked, kMostInputsChecked})) {
    unasked.push_back(ParseStored<v1::NodeInputs>(Decompress(row.Binary("node_inputs"))));
  }
  return unasked;
}

// A result holds if any node has its inputs, but a failure for lack of something only if all lack
// it alike.
bool AnswerInputCheck(Transaction& tx, const LeaseHolder& holder, const v1::Report& report) {
  const std::optional<Row> held =
      tx.QueryRow("SELECT lease FROM leases WHERE (id, epoch, agent_id) = ($1, $2, $3) FOR UPDATE",
                  {holder.id, holder.epoch, holder.agent_id});
  if (!held) return false;
  const auto lease = MessageIn<v1::Lease>(*held, "lease");
  if (!lease.has_input_check()) return false;
  std::vector<std::string> digests;
  for (const v1::NodeInputs& inputs : lease.input_check().inputs()) {
    digests.push_back(DigestOfInputs(inputs));
  }
  std::vector<int> answers(report.unchanged().begin(), report.unchanged().end());
  // An agent that could not tell has confirmed nothing.
  if (answers.size() != digests.size()) answers.assign(digests.size(), 0);
  return tx
      .QueryRow(
          "WITH answered AS (UPDATE input_checks c SET unchanged = CASE WHEN lacking"
          "   THEN answer = 1 AND unchanged IS NOT FALSE ELSE answer = 1 OR unchanged IS TRUE END"
          "  FROM unnest($2::text[], $3::integer[]) AS given(digest, answer)"
          "  JOIN node_inputs USING (digest) WHERE search_id = $1 AND c.digest = given.digest"
          "  RETURNING unchanged, lacking)"
          " SELECT FROM answered WHERE unchanged = lacking",
          {lease.search_id(), digests, answers})
      .has_value();
}

void DoubtLacks(Transaction& tx, const LeaseHolder& holder) {
  tx.Query(
      "UPDATE input_checks c SET unchanged = false FROM node_inputs n, leases l"
      " WHERE l.id = $1 AND c.search_id = l.search_id AND c.digest = n.digest AND n.lacking",
      {holder.id});
}

std::set<std::string> CloseInputCheck(Transaction& tx, std::int64_t search_id,
                                      const std::vector<std::int64_t>& problem_ids) {
  std::set<std::string> unchanged = {""};
  for (const Row& row :
       tx.Query("WITH kept AS (SELECT digest FROM input_checks WHERE search_id = $1 AND unchanged),"
                " outdated AS (UPDATE finals SET decisive = false WHERE decisive"
                "  AND inputs_problem_id = ANY($2) AND inputs NOT IN (TABLE kept))"
                " TABLE kept",
                {search_id, problem_ids})) {
    unchanged.insert(row.Text("digest"));
  }
  return unchanged;
}

void ForgetAgentsOfEndedJobs(Transaction& tx) {
  for (const std::string table : {"input_checks", "unfit_agents"}) {
    tx.Query("DELETE FROM " + table +
             " WHERE NOT EXISTS (SELECT FROM jobs WHERE id = job_id AND finish_time IS NULL)");
  }
}

}  // namespace tunefleet::server
