#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/lookup/best_index.h"

namespace tunefleet::server {

struct BestUpdate {
  BestKey key;
  std::int64_t id = 0;
  std::optional<v1::Best> best;  // Unset if it was revoked.
};

struct FeedBatch {
  std::vector<v1::KernelRules> rules{};  // As they were no earlier than `bests`. Apply them first.
  std::vector<BestUpdate> bests{};
};

// The bests in the database, and then their changes, over a connection of its own. Not thread-safe.
// Every call throws Error if the connection fails, or if bests that it has given are gone, as after
// a restore. Start again with a new feed then.
class BestFeed {
 public:
  explicit BestFeed(const std::string& database_url);
  ~BestFeed();

  // The next batch of all bests. It has none after the last.
  [[nodiscard]] FeedBatch ReadAll();

  // What changed since the feed was made, or since the last call. Waits up to `timeout` for a
  // change.
  [[nodiscard]] FeedBatch ReadChanges(std::chrono::milliseconds timeout);

  // Compares the next few thousand bests with what it has given, going round and round. It gives
  // those that changed unannounced, and the rules of all their kernels.
  [[nodiscard]] FeedBatch ReadCorrections();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::server
