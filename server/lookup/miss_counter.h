#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/mutex.h"
#include "server/store/misses.h"

namespace tunefleet::server {

// Counts misses until they are stored, in bounded space. The counts are exact up to `capacity`
// distinct keys. Past that the rare keys give way, and any key with more than 1/capacity of the
// misses is kept (Misra and Gries). Thread-safe.
class MissCounter {
 public:
  explicit MissCounter(std::size_t capacity = 4096) : capacity_(capacity) {}

  // A miss that is too large to be a real one is ignored.
  void Add(MissCount miss);

  // Starts afresh. Add them again if they could not be stored.
  [[nodiscard]] std::vector<MissCount> Take();

 private:
  std::size_t capacity_;
  Mutex mutex_;
  std::unordered_map<std::string, MissCount> misses_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::server
