#include "server/scheduler/job_watch.h"

namespace tunefleet::server {

JobWatchers::Watch::Watch(JobWatchers& watchers, std::int64_t job_id) : watchers_(watchers) {
  const MutexLock lock(watchers_.mutex_);
  place_ = watchers_.watches_.emplace(job_id, this);
}

JobWatchers::Watch::~Watch() {
  const MutexLock lock(watchers_.mutex_);
  watchers_.watches_.erase(place_);
}

void JobWatchers::Watch::Await(std::chrono::milliseconds longest) {
  const MutexLock lock(watchers_.mutex_);
  wake_.wait_for(watchers_.mutex_, longest, [this] { return has_news_; });
  has_news_ = false;
}

void JobWatchers::Hear(const News& news) {
  if (news.first != Topic::kReported && news.first != Topic::kStatus) return;
  const MutexLock lock(mutex_);
  for (auto [next, end] = watches_.equal_range(news.second); next != end; ++next) {
    next->second->has_news_ = true;
    next->second->wake_.notify_one();
  }
}

}  // namespace tunefleet::server
