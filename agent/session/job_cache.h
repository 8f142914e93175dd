#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "core/base/mutex.h"

namespace tunefleet::agent {

struct Footprint {
  std::uint64_t disk_bytes = 0;
  std::uint64_t memory_bytes = 0;
};

// All that the agent keeps for its jobs. Each thing is made once, however many threads ask for it.
//
// The limit bounds what is not in use. In use is what somebody holds and, while a job is held, the
// newest of each of its groups. The group that takes the most room gives up its oldest, so a huge
// job does not push out a small one. Thread-safe.
class JobCache {
 public:
  static constexpr std::int64_t kNoJob = -1;

  struct Key {
    std::int64_t job = kNoJob;
    std::string group{};  // Empty for the job itself, with which all its groups go.
    std::string name{};

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  struct Made {
    std::shared_ptr<void> value;
    Footprint size{};
    bool keep = true;  // If not, only those who are already waiting share it.
    std::size_t most_in_group = SIZE_MAX;
  };
  using Make = std::function<Made()>;

  explicit JobCache(Footprint limit) : limit_(limit) {}

  // Calls `make` unless another thread has done so. If `make` throws, so does this, and the next
  // of those who wait has its own try. Throws kCancelled if `stop` comes while it waits.
  template <typename T>
  [[nodiscard]] std::shared_ptr<T> Get(const Key& key, const Make& make,
                                       const std::stop_token& stop) {
    return std::static_pointer_cast<T>(GetAny(key, make, stop));
  }

  // Null unless it has been made and kept.
  [[nodiscard]] std::shared_ptr<void> Find(const Key& key);

  // For a thing that has grown or shrunk.
  void Resize(const Key& key, Footprint size);

  // The next to ask for `key` makes it again, unless that has happened since `value` was made.
  void Forget(const Key& key, const void* value);

  void EndJob(std::int64_t job);

  // Drops what is of no job and was unused since the last call, and jobs that were for `patience`
  // calls.
  void Tidy(std::uint64_t patience);

 private:
  struct Entry {
    [[nodiscard]] bool idle() const { return made.value.use_count() == 1; }

    Made made{};
    bool finished = false;
    std::uint64_t last_use = 0;
    std::uint64_t unused_tidies = 0;
  };
  using Entries = std::map<Key, std::shared_ptr<Entry>>;

  std::shared_ptr<void> GetAny(const Key& key, const Make& make, const std::stop_token& stop);
  void Trim();
  std::shared_ptr<void> Use(Entry& entry) REQUIRES(mutex_);
  Entries::iterator FindExcess() REQUIRES(mutex_);

  // Removing files is slow, so the caller destroys `dropped` once the mutex is released.
  void Drop(const Key& key, Entries& dropped) REQUIRES(mutex_);

  const Footprint limit_;
  Mutex mutex_;
  std::condition_variable_any finished_;
  Entries entries_ GUARDED_BY(mutex_);
  std::uint64_t uses_ GUARDED_BY(mutex_) = 0;
};

}  // namespace tunefleet::agent
