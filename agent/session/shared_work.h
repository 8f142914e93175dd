#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace tunefleet::agent {

// Makes each thing once, however many threads ask for it at the same time, and keeps those that
// were used last. What is in use is never dropped, so the limits bound only the rest. Thread-safe.
template <typename T>
class SharedWork {
 public:
  using Result = std::shared_ptr<const T>;

  struct Made {
    Result result;
    std::uint64_t bytes = 0;
    bool keep = true;  // If not, only those who are already waiting share it.
  };

  SharedWork(std::size_t max_count, std::uint64_t max_bytes)
      : max_count_(max_count), max_bytes_(max_bytes) {}

  // Null unless it has been made and kept.
  [[nodiscard]] Result Find(const std::string& key) {
    const std::scoped_lock guard(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : Use(*found->second);
  }

  // Calls `make` unless another thread has done so. If `make` throws, so does this, and the next
  // of those who wait has its own try. Throws kCancelled if `stop` comes while it waits.
  [[nodiscard]] Result Get(const std::string& key, const std::function<Made()>& make,
                           const std::stop_token& stop) {
    std::unique_lock guard(mutex_);
    while (entries_.contains(key)) {
      const std::shared_ptr<Entry> entry = entries_.at(key);
      if (!finished_.wait(guard, stop, [&] { return entry->finished; })) {
        throw Error(Error::Code::kCancelled, "stopped waiting for shared work");
      }
      if (entry->made.result) return Use(*entry);
    }
    const auto entry = entries_[key] = std::make_shared<Entry>();
    guard.unlock();
    try {
      return Finish(key, *entry, make());
    } catch (...) {
      Finish(key, *entry, {.result = nullptr, .keep = false});
      throw;
    }
  }

  // The next to ask for `key` makes it again, unless that has happened since `result` was made.
  void Forget(const std::string& key, const Result& result) {
    Dropped dropped;
    const std::scoped_lock guard(mutex_);
    const auto found = entries_.find(key);
    if (found != entries_.end() && found->second->made.result == result) Drop(found, dropped);
  }

  // Drops what has not been used since the last call.
  void Tidy() {
    Dropped dropped;
    const std::scoped_lock guard(mutex_);
    for (const auto& entry : OldestFirst()) {
      if (entry->second->last_use <= last_tidy_) Drop(entry, dropped);
    }
    last_tidy_ = uses_;
  }

 private:
  struct Entry {
    Made made{};
    bool finished = false;
    std::uint64_t last_use = 0;
  };
  using Entries = std::map<std::string, std::shared_ptr<Entry>>;
  using Dropped = std::vector<std::shared_ptr<Entry>>;  // Destroyed once the mutex is released.

  Result Use(Entry& entry) {
    entry.last_use = ++uses_;
    return entry.made.result;
  }

  Result Finish(const std::string& key, Entry& entry, Made made) {
    Dropped dropped;
    const std::scoped_lock guard(mutex_);
    entry.made = std::move(made);
    entry.finished = true;
    finished_.notify_all();
    Result result = Use(entry);
    if (entry.made.keep) {
      bytes_ += entry.made.bytes;
    } else {
      entries_.erase(key);
    }
    for (const auto& oldest : OldestFirst()) {
      if (entries_.size() > max_count_ || bytes_ > max_bytes_) Drop(oldest, dropped);
    }
    return result;
  }

  // The entries that nobody holds.
  std::vector<typename Entries::iterator> OldestFirst() {
    std::vector<typename Entries::iterator> unused;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second->made.result.use_count() == 1) unused.push_back(entry);
    }
    std::ranges::sort(unused, {}, [](const auto& entry) { return entry->second->last_use; });
    return unused;
  }

  void Drop(typename Entries::iterator entry, Dropped& dropped) {
    bytes_ -= entry->second->made.bytes;
    dropped.push_back(std::move(entry->second));
    entries_.erase(entry);
  }

  const std::size_t max_count_;
  const std::uint64_t max_bytes_;
  std::mutex mutex_;
  std::condition_variable_any finished_;
  Entries entries_;
  std::uint64_t bytes_ = 0;
  std::uint64_t uses_ = 0;
  std::uint64_t last_tidy_ = 0;
};

}  // namespace tunefleet::agent
