#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>

#include "core/base/shared_mutex.h"
#include "core/lookup/best_index.h"
#include "server/store/best_feed.h"

namespace tunefleet::server {

// A BestIndex that is read by many threads while one updates it.
class LiveIndex {
 public:
  // As in BestIndex.
  [[nodiscard]] Lookup FindEncoded(const v1::GetBestConfigRequest& request) const;
  [[nodiscard]] v1::ListBestsResponse List(const v1::ListBestsRequest& request) const;
  [[nodiscard]] std::size_t size() const;
  // Rises after every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  void MarkAllStale();
  void EraseStale();

  // Returns the kernels that it has changed. What the index refuses is logged and left out.
  std::set<std::string> Apply(FeedBatch batch);

 private:
  mutable SharedMutex mutex_;
  BestIndex index_ GUARDED_BY(mutex_);
  std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace tunefleet::server
