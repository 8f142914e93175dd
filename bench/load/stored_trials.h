#pragma once

#include <chrono>
#include <cstdint>

#include "server/store/database.h"

namespace tunefleet::bench {

// Copies the database's one search, with its trials, under other workloads of the same kernel until
// there are at least `count` trials.
void MultiplyTrials(server::Database& database, std::int64_t count);

[[nodiscard]] std::int64_t ReadLatestTrialId(server::Database& database);
void DeleteTrialsAfter(server::Database& database, std::int64_t id);

// How many rows a second PostgreSQL alone commits, 16 at a time through one connection and a
// prepared statement. They are stored trials, and go to an empty table like `trials`.
[[nodiscard]] double TimePlainInserts(server::Database& database, std::chrono::seconds duration);

}  // namespace tunefleet::bench
