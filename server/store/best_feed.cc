#include "server/store/best_feed.h"

#include "server/store/codec.h"
#include "server/store/misses.h"
#include "server/store/news.h"

namespace tunefleet::server {
namespace {

// A best names its own key, so only one that was revoked needs the other tables.
const char* const kSelectBests =
    "SELECT b.id, best, profile, gone.* FROM bests b"
    " JOIN best_revisions r ON (r.best_id, r.revision) = (b.id, b.revision)"
    " LEFT JOIN LATERAL (SELECT kernel_hash, device, toolkit, workload FROM problems p"
    "  JOIN targets t ON t.id = target_id WHERE best IS NULL AND p.id = problem_id OFFSET 0) gone"
    " ON true ";

std::vector<BestUpdate> ToUpdates(const Rows& rows) {
  std::vector<BestUpdate> updates;
  updates.reserve(rows.size());
  for (const Row& row : rows) {
    if (row.Has("best")) {
      auto best = MessageIn<v1::Best>(row, "best");
      BestKey key = KeyOf(best);
      updates.push_back({.key = std::move(key), .best = std::move(best)});
    } else {
      updates.push_back({.key = BestKeyIn(row), .best = std::nullopt});
    }
  }
  return updates;
}

}  // namespace

struct BestFeed::State {
  explicit State(const std::string& database_url) : news(database_url, {Topic::kBest}) {}

  NewsFeed news;
  std::int64_t last_id = 0;
};

BestFeed::BestFeed(const std::string& database_url)
    : state_(std::make_unique<State>(database_url)) {}

BestFeed::~BestFeed() = default;

std::vector<BestUpdate> BestFeed::ReadAll() {
  const Rows rows = state_->news.connection().Execute(
      std::string(kSelectBests) + "WHERE b.id > $1 AND r.best_id > $1 ORDER BY b.id LIMIT 2000",
      {state_->last_id});
  if (!rows.empty()) state_->last_id = rows.back().Int("id");
  return ToUpdates(rows);
}

std::vector<BestUpdate> BestFeed::ReadChanges(std::chrono::milliseconds timeout) {
  std::vector<std::int64_t> ids;
  for (const auto& [topic, id] : state_->news.Read(timeout)) {
    if (id != 0) ids.push_back(id);
  }
  if (ids.empty()) return {};
  return ToUpdates(
      state_->news.connection().Execute(std::string(kSelectBests) + "WHERE b.id = ANY($1)", {ids}));
}

}  // namespace tunefleet::server
