#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// What is stored for one problem and profile.
struct Incumbent {
  std::int64_t revision = 0;  // 0 if there has never been a best.
  std::optional<v1::Best> best;
  std::vector<Values> revoked;  // Configs that may not win.
};

// One for each of `problem_ids`.
[[nodiscard]] std::vector<Incumbent> ReadIncumbents(Transaction& tx,
                                                    const std::vector<std::int64_t>& problem_ids,
                                                    const std::string& profile);

// Makes `best` the next revision after `expected_revision`, filling in its revision and time.
// Throws Conflict if that is no longer the current one.
void PublishBest(Transaction& tx, std::int64_t problem_id, std::int64_t expected_revision,
                 v1::Best best, v1::BestChange change, const std::string& reason);

// Serves nothing in place of `best`. Throws Conflict if that is no longer the current one.
void WithdrawBest(Transaction& tx, std::int64_t problem_id, const v1::Best& best,
                  const std::string& reason);

struct BestHead {
  std::int64_t id = 0;
  std::int64_t revision = 0;  // The one that is served.
};

// Keeps a best from changing during this transaction. Throws kNotFound for an unknown key.
[[nodiscard]] BestHead LockBest(Transaction& tx, const v1::BestKey& key);

// As TuningService.RevokeBest.
[[nodiscard]] v1::BestRevision RevokeBest(Transaction& tx, const v1::RevokeBestRequest& request);

// Lets the configs that were revoked for these problems win again.
void PardonRevoked(Transaction& tx, const std::vector<std::int64_t>& problem_ids,
                   const std::string& profile);

[[nodiscard]] v1::ListBestRevisionsResponse ListBestRevisions(
    Transaction& tx, const v1::ListBestRevisionsRequest& request);

}  // namespace tunefleet::server
