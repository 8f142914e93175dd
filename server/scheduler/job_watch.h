#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>

#include "core/base/mutex.h"
#include "server/store/news.h"

namespace tunefleet::server {

// Wakes those who watch a job when there is news of it. Thread-safe.
class JobWatchers {
 public:
  // Gathers the news of one job from its creation on.
  class Watch {
   public:
    Watch(JobWatchers& watchers, std::int64_t job_id);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Returns once there has been news since the last call, or after `longest`.
    void Await(std::chrono::milliseconds longest);

   private:
    friend class JobWatchers;
    JobWatchers& watchers_;
    std::multimap<std::int64_t, Watch*>::iterator place_;
    std::condition_variable_any wake_;
    bool has_news_ = false;  // Under the mutex of `watchers_`.
  };

  void Hear(const News& news);

 private:
  Mutex mutex_;
  std::multimap<std::int64_t, Watch*> watches_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::server
