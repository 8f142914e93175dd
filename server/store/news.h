#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "server/store/connection.h"

namespace tunefleet::server {

// What servers tell each other, and themselves, through the database. News only wakes a reader up:
// the facts are in the tables.
enum class Topic {
  kQueued,     // There are leases to give out.
  kWithdrawn,  // Leases were taken away from their agents.
  kReported,   // Leases of the job with this id were finished, or it was told to finish.
  kStatus,     // The status of the job with this id has changed in some other way.
  kFleet,      // Agents or servers have come or gone.
  kSubmitted,  // The job with this id is new.
  kEnded,      // The job with this id has ended.
  kBest,       // The best with this id has a new revision.
  kSeries,     // The series with this id has new rules, or its kernel has other faults.
  kTokens,     // A token was made or revoked.
};

using News = std::pair<Topic, std::int64_t>;

[[nodiscard]] std::string ChannelOf(Topic topic);

// The news on some topics from now on, over a connection of its own. Not thread-safe. Once it has
// thrown, news may have been lost.
class NewsFeed {
 public:
  NewsFeed(const std::string& database_url, std::vector<Topic> topics);

  // Waits up to `timeout` for some. With no time-out it gives all that was committed before the
  // call.
  [[nodiscard]] std::vector<News> Read(std::chrono::milliseconds timeout);

  [[nodiscard]] Connection& connection() { return connection_; }

 private:
  Connection connection_;
  std::vector<Topic> topics_;
  std::chrono::steady_clock::time_point last_ping_;
};

}  // namespace tunefleet::server
