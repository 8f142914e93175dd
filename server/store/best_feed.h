#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/lookup/best_index.h"

namespace tunefleet::server {

struct BestUpdate {
  BestKey key;
  std::optional<v1::Best> best;  // Unset if it was revoked.
};

// The bests in the database, and then their changes, over a connection of its own. Not thread-safe.
// Every call throws Error if the connection fails; changes may then have been lost, so start again
// with a new feed.
class BestFeed {
 public:
  explicit BestFeed(const std::string& database_url);
  ~BestFeed();

  // The next batch of all bests. Empty after the last.
  [[nodiscard]] std::vector<BestUpdate> ReadAll();

  // Those that changed since the feed was made, or since the last call. Waits up to `timeout` for
  // one.
  [[nodiscard]] std::vector<BestUpdate> ReadChanges(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::server
