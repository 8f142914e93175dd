#include "server/lookup/miss_counter.h"

#include <algorithm>
#include <utility>

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostMissKeyBytes = 2000;

std::string MissKeyText(const BestKey& key) {
  return key.kernel_hash + '\0' + key.profile + '\0' + key.device + '\0' + key.toolkit + '\0' +
         ToJsonText(key.workload);
}

}  // namespace

void MissCounter::Add(MissCount miss) {
  std::string key = MissKeyText(miss.key);
  if (key.size() > kMostMissKeyBytes) return;
  const MutexLock lock(mutex_);
  if (const auto known = misses_.find(key); known != misses_.end()) {
    known->second.count += miss.count;
    known->second.last_time = std::max(known->second.last_time, miss.last_time);
    return;
  }
  misses_.emplace(std::move(key), std::move(miss));
  if (misses_.size() <= capacity_) return;
  const auto count_of = [](const auto& entry) { return entry.second.count; };
  const std::int64_t rarest = count_of(*std::ranges::min_element(misses_, {}, count_of));
  for (auto& [text, counted] : misses_) counted.count -= rarest;
  std::erase_if(misses_, [&](const auto& entry) { return count_of(entry) == 0; });
}

std::vector<MissCount> MissCounter::Take() {
  const MutexLock lock(mutex_);
  std::vector<MissCount> misses;
  misses.reserve(misses_.size());
  for (auto& [key, miss] : std::exchange(misses_, {})) misses.push_back(std::move(miss));
  return misses;
}

}  // namespace tunefleet::server
