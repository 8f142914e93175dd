#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "server/store/leases.h"
#include "tunefleet/v1/lease.pb.h"

// Which headers and libraries results were built from, and whether the fleet still has them. Only
// agents can tell, so a search asks them before it reuses anything.
namespace tunefleet::server {

// Returns the digest by which results refer to each. That is empty if there is nothing in it.
[[nodiscard]] std::vector<std::string> SaveNodeInputs(
    Transaction& tx, const std::vector<const v1::NodeInputs*>& inputs);

void SaveFinalInputs(Transaction& tx, std::int64_t final_id, std::int64_t problem_id,
                     const std::string& digest);

// The inputs of the problems' latest results that the search has not asked about. It notes that it
// now has.
[[nodiscard]] std::vector<v1::NodeInputs> OpenInputCheck(
    Transaction& tx, std::int64_t job_id, std::int64_t search_id,
    const std::vector<std::int64_t>& problem_ids);

// Takes in one agent's answers. True if another's could change the outcome.
bool AnswerInputCheck(Transaction& tx, const LeaseHolder& holder, const v1::Report& report);

// For a check that ends before every agent has answered: one of the others may not lack anything.
void DoubtLacks(Transaction& tx, const LeaseHolder& holder);

// The digests that were found unchanged. The problems' finals that had others no longer stand in
// for a new one.
[[nodiscard]] std::set<std::string> CloseInputCheck(Transaction& tx, std::int64_t search_id,
                                                    const std::vector<std::int64_t>& problem_ids);

// Removes what jobs that have ended had learned about their agents.
void ForgetAgentsOfEndedJobs(Transaction& tx);

}  // namespace tunefleet::server
