#include "server/scheduler/scheduler.h"

#include <spdlog/spdlog.h>

#include "platform/system/pause.h"
#include "server/scheduler/miss_tuner.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kLongestWaitForNews(100);
constexpr std::chrono::milliseconds kPauseBeforeListeningAgain(250);
constexpr std::chrono::seconds kMissPeriod(1);

}  // namespace

Scheduler::Scheduler(Database& database, const std::string& server_id,
                     std::chrono::nanoseconds lease_duration, int planning_threads)
    : database_(database),
      server_id_(server_id),
      planner_(database, server_id, planning_threads),
      dispatcher_(database, server_id, lease_duration),
      miss_thread_([this](const std::stop_token& stop) { TuneMisses(stop); }),
      news_thread_([this](const std::stop_token& stop) { RelayNews(stop); }) {}

// Lost news only delays its readers until their next poll, and the planner logs outages.
void Scheduler::RelayNews(const std::stop_token& stop) {
  do {
    try {
      NewsFeed feed(database_.url(), {Topic::kQueued, Topic::kWithdrawn, Topic::kReported,
                                      Topic::kStatus, Topic::kRoster});
      planner_.Hear({Topic::kRoster, 0});
      while (!stop.stop_requested()) {
        for (const News& news : feed.Read(kLongestWaitForNews)) {
          dispatcher_.Hear(news.first);
          planner_.Hear(news);
          watchers_.Hear(news);
        }
      }
    } catch (const Error& error) {
      spdlog::debug("listening for news: {}", error.what());
    }
  } while (Pause(stop, kPauseBeforeListeningAgain));
}

void Scheduler::TuneMisses(const std::stop_token& stop) {
  while (Pause(stop, kMissPeriod)) {
    try {
      QueueJobsForMisses(database_, server_id_);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) spdlog::warn("tune_on_miss: {}", error.what());
    }
  }
}

}  // namespace tunefleet::server
