#include "server/store/news.h"

#include <array>
#include <cstdlib>

namespace tunefleet::server {
namespace {

// A connection that only listens would never notice a peer that vanished without a word.
constexpr std::chrono::seconds kPingPeriod(5);

}  // namespace

std::string ChannelOf(Topic topic) {
  constexpr std::array kNames = {"queued",    "withdrawn", "reported", "status", "fleet",
                                 "submitted", "ended",     "best",     "series", "tokens"};
  return std::string("tunefleet_") + kNames.at(static_cast<std::size_t>(topic));
}

NewsFeed::NewsFeed(const std::string& database_url, std::vector<Topic> topics)
    : connection_(database_url), topics_(std::move(topics)) {
  for (const Topic topic : topics_) connection_.Listen(ChannelOf(topic));
}

std::vector<News> NewsFeed::Read(std::chrono::milliseconds timeout) {
  const auto now = std::chrono::steady_clock::now();
  if (timeout.count() == 0 || now - last_ping_ > kPingPeriod) {
    last_ping_ = now;
    connection_.Execute("SELECT");  // Notifications that are due come before its answer ends.
  }
  std::vector<News> news;
  for (const Notification& notification : connection_.AwaitNotifications(timeout)) {
    for (const Topic topic : topics_) {
      if (ChannelOf(topic) != notification.channel) continue;
      news.emplace_back(topic, std::strtoll(notification.payload.c_str(), nullptr, 10));
    }
  }
  return news;
}

}  // namespace tunefleet::server
