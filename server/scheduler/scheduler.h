#pragma once

#include <chrono>
#include <string>
#include <thread>

#include "server/scheduler/dispatch/dispatcher.h"
#include "server/scheduler/job_watch.h"
#include "server/scheduler/planner.h"

namespace tunefleet::server {

// All that runs by itself in a server to get jobs done. Its parts know each other only through the
// database, so it makes no difference whether they are in one server or in several.
class Scheduler {
 public:
  // `database` and `clock` must outlive it.
  Scheduler(Database& database, const Clock& clock, const std::string& server_id,
            std::chrono::nanoseconds lease_duration, int planning_threads);

  [[nodiscard]] Database& database() { return database_; }
  [[nodiscard]] const std::string& server_id() const { return server_id_; }
  [[nodiscard]] Dispatcher& dispatcher() { return dispatcher_; }
  [[nodiscard]] JobWatchers& watchers() { return watchers_; }

 private:
  void RelayNews(const std::stop_token& stop);
  void DoChores(const std::stop_token& stop);

  Database& database_;
  const std::string server_id_;
  JobWatchers watchers_;
  Planner planner_;
  Dispatcher dispatcher_;
  std::jthread chore_thread_;
  std::jthread news_thread_;
};

}  // namespace tunefleet::server
