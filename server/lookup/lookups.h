#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>

#include "core/base/mutex.h"
#include "server/lookup/bests_folder.h"
#include "server/lookup/live_index.h"
#include "server/lookup/miss_counter.h"
#include "server/lookup/reply_memo.h"

namespace tunefleet::server {

// Serves bests from memory, keeps them in step with the database, and stores the misses. While the
// database is away it serves what it last knew. Thread-safe.
class Lookups {
 public:
  // Starts to load the bests. `database` must outlive it. `copy` is kept in step with them.
  explicit Lookups(Database& database, std::optional<BestsFolder> copy = {});

  // False if they are not all loaded within `timeout`.
  [[nodiscard]] bool AwaitLoaded(std::chrono::milliseconds timeout);

  // As in LookupService. They throw kUnavailable until the bests are loaded.
  // The first two give a serialized GetBestConfigResponse.
  [[nodiscard]] std::string Find(const v1::GetBestConfigRequest& request);
  [[nodiscard]] std::string FindSerialized(const std::string& request);
  [[nodiscard]] v1::ListBestsResponse List(const v1::ListBestsRequest& request) const;
  [[nodiscard]] v1::ListMissesResponse ListMisses(const v1::ListMissesRequest& request);

  [[nodiscard]] std::int64_t best_count() const { return std::ssize(index_); }

  // As in GetBestConfigResponse. No other server, and no other run of this one, has the same.
  [[nodiscard]] std::uint64_t generation() const { return first_generation_ + index_.version(); }

  // Replaces the function that is called when the generation has changed, before CatchUp returns.
  void OnChange(std::function<void()> listener);

  // Waits, for a few seconds at most, until all that was committed before the call is served. A
  // client that is told of a change can then look it up at once.
  void CatchUp();

 private:
  void Follow(const std::stop_token& stop);
  void FollowOneFeed(const std::stop_token& stop);
  void RequireLoaded() const;
  [[nodiscard]] Lookup FindOrThrow(const v1::GetBestConfigRequest& request);
  void FlushMisses();

  Database& database_;
  const std::optional<BestsFolder> copy_;
  const std::uint64_t first_generation_;
  LiveIndex index_;
  ReplyMemo memo_;
  MissCounter misses_;
  Mutex flush_mutex_;

  Mutex mutex_;
  std::condition_variable_any progress_;
  std::function<void()> listener_ GUARDED_BY(mutex_);
  std::atomic<bool> loaded_ = false;
  std::uint64_t catch_ups_asked_ GUARDED_BY(mutex_) = 0;
  std::uint64_t catch_ups_done_ GUARDED_BY(mutex_) = 0;

  std::jthread miss_thread_;
  std::jthread feed_thread_;
};

}  // namespace tunefleet::server
