#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// Rises from no verification, over the baseline's outputs, to outputs that are known to be right.
[[nodiscard]] int TrustIn(v1::Verification verification);

// From the column `best`, with `id`, `series_id` and `shared` of the table bests.
[[nodiscard]] v1::Best BestIn(const Row& row);

// What is stored for one problem and profile, as one series sees it.
struct CurrentBest {
  std::int64_t id = 0;  // These two are 0 if it has never had a best.
  std::int64_t revision = 0;
  std::optional<v1::Best> best{};
  std::vector<Values> revoked{};   // Configs that may not win.
  std::vector<v1::Best> others{};  // Of other series, and its own of the other kind of winner.
};

// One for each of `problem_ids`. No other transaction reads or revokes them until this one ends.
[[nodiscard]] std::vector<CurrentBest> ReadCurrentBests(
    Transaction& tx, const std::vector<std::int64_t>& problem_ids, const std::string& profile,
    const v1::Series& series = {}, bool shared = false);

// Makes `best` the next revision of its series after `expected_revision`, and returns it with its
// id, revision and time. Throws Conflict if that is no longer the current one.
v1::Best PublishBest(Transaction& tx, std::int64_t problem_id, std::int64_t expected_revision,
                     v1::Best best, v1::BestChange change, const std::string& reason);

// Serves nothing in place of `best`. Throws Conflict if that is no longer the current one.
void WithdrawBest(Transaction& tx, const v1::Best& best, const std::string& reason);

// Adds the next revision to the history of the best with this id, and fills in its number and time.
// Throws Conflict unless `current` is its current one.
v1::BestRevision AppendRevision(Transaction& tx, std::int64_t best_id, std::int64_t current,
                                v1::BestRevision revision);

// Nothing if the best with this id has no such revision.
[[nodiscard]] std::optional<v1::BestRevision> FindRevision(Transaction& tx, std::int64_t best_id,
                                                           std::int64_t revision);

// With the revokes in force on other versions that have the same code, since they bind this one.
[[nodiscard]] v1::ListBestRevisionsResponse ListBestRevisions(
    Transaction& tx, const v1::ListBestRevisionsRequest& request);

}  // namespace tunefleet::server
