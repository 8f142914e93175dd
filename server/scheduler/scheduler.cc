#include "server/scheduler/scheduler.h"

#include <spdlog/spdlog.h>

#include "platform/system/pause.h"
#include "server/scheduler/miss_tuner.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kLongestWaitForNews(100);
constexpr std::chrono::milliseconds kPauseBeforeListeningAgain(250);
constexpr std::chrono::seconds kChorePeriod(1);
constexpr std::int64_t kLeasesPerVacuum = 2000;

}  // namespace

Scheduler::Scheduler(Database& database, const Clock& clock, const std::string& server_id,
                     std::chrono::nanoseconds lease_duration, int planning_threads)
    : database_(database),
      server_id_(server_id),
      planner_(database, clock, server_id, planning_threads),
      dispatcher_(database, clock, server_id, lease_duration),
      chore_thread_([this](const std::stop_token& stop) { DoChores(stop); }),
      news_thread_([this](const std::stop_token& stop) { RelayNews(stop); }) {}

// Lost news only delays its readers until their next poll, and the planner logs outages.
void Scheduler::RelayNews(const std::stop_token& stop) {
  do {
    try {
      NewsFeed feed(database_.url(),
                    {Topic::kQueued, Topic::kWithdrawn, Topic::kReported, Topic::kStatus,
                     Topic::kFleet, Topic::kSubmitted, Topic::kEnded});
      planner_.Hear({Topic::kFleet, 0});
      while (!stop.stop_requested()) {
        for (const News& news : feed.Read(kLongestWaitForNews)) {
          dispatcher_.Hear(news.first);
          planner_.Hear(news);
          watchers_.Hear(news);
        }
      }
    } catch (const std::exception& error) {
      spdlog::debug("listening for news: {}", error.what());
    }
  } while (Pause(stop, kPauseBeforeListeningAgain));
}

void Scheduler::DoChores(const std::stop_token& stop) {
  std::int64_t vacuumed_at = 0;
  while (Pause(stop, kChorePeriod)) {
    try {
      if (const std::int64_t latest = database_.Transact(ReadLatestLeaseId);
          latest - vacuumed_at > kLeasesPerVacuum) {
        vacuumed_at = latest;
        VacuumLeases(database_);
      }
      QueueJobsForMisses(database_, server_id_);
    } catch (const std::exception& error) {
      if (AsError(error).code() != Error::Code::kUnavailable)
        spdlog::warn("upkeep: {}", error.what());
    }
  }
}

}  // namespace tunefleet::server
