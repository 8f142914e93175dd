#pragma once

#include <cstdint>

#include "server/store/database.h"

namespace tunefleet::v1 {
class SearchStatus;
}  // namespace tunefleet::v1

// What the metrics read, and what the SQL views need to have written.
namespace tunefleet::server {

// Over all servers of the database.
struct Census {
  std::int64_t servers = 0;
  std::int64_t agents = 0;
  std::int64_t devices = 0;  // In service, each once for every toolkit that reaches it.
  std::int64_t devices_with_work = 0;
  std::int64_t jobs_queued = 0;
  std::int64_t jobs_running = 0;
  std::int64_t jobs_blocked = 0;
  std::int64_t leases_waiting = 0;
  std::int64_t leases_granted = 0;
  double oldest_wait_s = 0;
  std::int64_t database_bytes = 0;
};

// Reads only the small tables, however many trials there are.
[[nodiscard]] Census TakeCensus(Transaction& tx);

// Copies what the views show of a search out of its status.
void ShowSearchInViews(Transaction& tx, const v1::SearchStatus& status);

}  // namespace tunefleet::server
