#include "agent/session/job_cache.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/error.h"

namespace tunefleet::agent {

std::shared_ptr<void> JobCache::GetAny(const Key& key, const Make& make,
                                       const std::stop_token& stop) {
  std::shared_ptr<Entry> entry;
  {
    const MutexLock lock(mutex_);
    while (entries_.contains(key)) {
      entry = entries_.at(key);
      if (!finished_.wait(mutex_, stop, [&] { return entry->finished; })) {
        throw Error(Error::Code::kCancelled, "stopped waiting for shared work");
      }
      if (entry->made.value) return Use(*entry);
    }
    entry = entries_[key] = std::make_shared<Entry>();
  }
  const auto finish = [&](Made made) {
    const MutexLock lock(mutex_);
    entry->made = std::move(made);
    entry->finished = true;
    finished_.notify_all();
    const auto own = entries_.find(key);
    if (!entry->made.keep && own != entries_.end() && own->second == entry) entries_.erase(own);
    return Use(*entry);
  };
  std::shared_ptr<void> value;
  try {
    value = finish(make());
  } catch (...) {
    finish({.value = nullptr, .keep = false});
    throw;
  }
  Trim();
  return value;
}

std::shared_ptr<void> JobCache::Find(const Key& key) {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : Use(*found->second);
}

void JobCache::Resize(const Key& key, Footprint size) {
  {
    const MutexLock lock(mutex_);
    if (entries_.contains(key)) entries_.at(key)->made.size = size;
  }
  Trim();
}

void JobCache::Forget(const Key& key, const void* value) {
  Entries dropped;
  const MutexLock lock(mutex_);
  const auto found = entries_.find(key);
  if (found != entries_.end() && found->second->made.value.get() == value) Drop(key, dropped);
}

void JobCache::EndJob(std::int64_t job) {
  Entries dropped;
  const MutexLock lock(mutex_);
  Drop({job}, dropped);
}

void JobCache::Tidy(std::uint64_t patience) {
  Entries dropped;
  const MutexLock lock(mutex_);
  std::vector<Key> expired;
  for (const auto& [key, entry] : entries_) {
    entry->unused_tidies = entry->idle() ? entry->unused_tidies + 1 : 0;
    const bool has_job = entries_.lower_bound({key.job})->first.group.empty();
    if (has_job && !key.group.empty()) continue;
    if (entry->unused_tidies > (has_job ? patience : 1)) expired.push_back(key);
  }
  for (const Key& key : expired) Drop(key, dropped);
}

void JobCache::Trim() {
  while (true) {
    Entries dropped;
    const MutexLock lock(mutex_);
    const auto excess = FindExcess();
    if (excess == entries_.end()) return;
    Drop(excess->first, dropped);
  }
}

std::shared_ptr<void> JobCache::Use(Entry& entry) {
  entry.last_use = ++uses_;
  entry.unused_tidies = 0;
  return entry.made.value;
}

JobCache::Entries::iterator JobCache::FindExcess() {
  struct Group {
    Entries::iterator oldest;
    Footprint size{};
  };
  const auto last_use = [](const auto& entry) { return entry.second->last_use; };
  std::vector<Group> groups;
  std::optional<std::int64_t> held_job;
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const Key& key = entry->first;
    const auto end = entries_.lower_bound({key.job, key.group + '\0'});
    const auto newest = std::ranges::max_element(entry, end, {}, last_use);
    if (key.group.empty() && !newest->second->idle()) held_job = key.job;
    Group group{.oldest = end};
    std::size_t count = 0;
    for (; entry != end; ++entry) {
      if (!entry->second->idle() || (entry == newest && key.job == held_job)) continue;
      group.size.disk_bytes += entry->second->made.size.disk_bytes;
      group.size.memory_bytes += entry->second->made.size.memory_bytes;
      if (count++ == 0 || last_use(*entry) < last_use(*group.oldest)) group.oldest = entry;
    }
    if (count > newest->second->made.most_in_group) return group.oldest;
    groups.push_back(group);
  }
  for (const auto bytes : {&Footprint::disk_bytes, &Footprint::memory_bytes}) {
    std::uint64_t total = 0;
    for (const Group& group : groups) total += group.size.*bytes;
    if (total <= limit_.*bytes) continue;
    return std::ranges::max(groups, {}, [&](const Group& each) { return each.size.*bytes; }).oldest;
  }
  return entries_.end();
}

void JobCache::Drop(const Key& key, Entries& dropped) {
  if (!key.group.empty()) return void(dropped.insert(entries_.extract(key)));
  const auto end = entries_.lower_bound({key.job + 1});
  for (auto entry = entries_.lower_bound({key.job}); entry != end;) {
    dropped.insert(entries_.extract(entry++));
  }
}

}  // namespace tunefleet::agent
