#include "server/store/best_feed.h"

#include <algorithm>
#include <limits>
#include <set>

#include "server/store/bests.h"
#include "server/store/codec.h"
#include "server/store/misses.h"
#include "server/store/news.h"
#include "server/store/series.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kBestsPerCheck = 5000;

// A best names its own key, so only one that was revoked needs the other tables.
const char* const kSelectBests =
    "SELECT b.id, b.xmin::text AS stamp, series_id, shared, best, profile, gone.* FROM bests b"
    " CROSS JOIN LATERAL (SELECT best FROM best_revisions"
    "  WHERE (best_id, revision) = (b.id, b.revision) OFFSET 0) r"
    " LEFT JOIN LATERAL (SELECT kernel_hash, device, toolkit, workload FROM problems p"
    "  JOIN targets t ON t.id = target_id WHERE best IS NULL AND p.id = problem_id OFFSET 0) gone"
    " ON true ";

Error BestsAreGone() {
  return {Error::Code::kFailedPrecondition,
          "the database has lost bests, as after a restore, so all are loaded again"};
}

}  // namespace

struct BestFeed::State {
  // What the feed remembers of a row of `bests`.
  struct GivenBest {
    std::int64_t id = 0;
    std::uint32_t stamp = 0;  // The transaction that wrote it, which a restore changes too.
    std::uint32_t key_digest = 0;
  };

  explicit State(const std::string& database_url)
      : news(database_url, {Topic::kBest, Topic::kSeries}) {}

  Rows Query(const std::string& sql, const Params& params) {
    return news.connection().Execute(sql, params);
  }

  void Remember(const BestUpdate& update, std::int64_t stamp) {
    const BestKey& key = update.key;
    const GivenBest now = {
        .id = update.id,
        .stamp = static_cast<std::uint32_t>(stamp),
        .key_digest = static_cast<std::uint32_t>(std::hash<std::string>()(
            key.kernel_hash + key.profile + key.device + key.toolkit + ToText(key.workload)))};
    const auto place = std::ranges::lower_bound(given, now.id, {}, &GivenBest::id);
    if (place == given.end() || place->id != now.id) {
      given.insert(place, now);
      return;
    }
    if (place->key_digest != now.key_digest) throw BestsAreGone();
    *place = now;
  }

  // Adds their kernels to `kernels`.
  std::vector<BestUpdate> ReadBests(const std::string& condition, const Param& param,
                                    std::set<std::string>& kernels) {
    std::vector<BestUpdate> updates;
    for (const Row& row : Query(kSelectBests + condition, {param})) {
      BestUpdate& update = updates.emplace_back();
      update.id = row.Int("id");
      if (row.Has("best")) update.best = BestIn(row);
      update.key = update.best ? KeyOf(*update.best) : BestKeyIn(row);
      kernels.insert(update.key.kernel_hash);
      Remember(update, row.Int("stamp"));
    }
    return updates;
  }

  FeedBatch ReadSome(const std::vector<std::int64_t>& ids, std::set<std::string> kernels) {
    FeedBatch batch;
    if (!ids.empty()) batch.bests = ReadBests("WHERE b.id = ANY($1)", ids, kernels);
    // Evidence about one version is about all that have its code.
    Transaction statements(news.connection());
    batch.rules =
        ReadKernelRules(statements, WithAlikeKernels(statements, {kernels.begin(), kernels.end()}));
    return batch;
  }

  NewsFeed news;
  std::vector<GivenBest> given;  // By id.
  std::set<std::string> loaded_kernels;
  std::int64_t checked_up_to = 0;
};

BestFeed::BestFeed(const std::string& database_url)
    : state_(std::make_unique<State>(database_url)) {}

BestFeed::~BestFeed() = default;

FeedBatch BestFeed::ReadAll() {
  FeedBatch batch;
  std::set<std::string> kernels;
  batch.bests = state_->ReadBests("WHERE b.id > $1 ORDER BY b.id LIMIT 2000",
                                  state_->given.empty() ? 0 : state_->given.back().id, kernels);
  std::erase_if(kernels,
                [&](const auto& hash) { return !state_->loaded_kernels.insert(hash).second; });
  Transaction statements(state_->news.connection());
  batch.rules = ReadKernelRules(statements, {kernels.begin(), kernels.end()});
  if (batch.bests.empty()) state_->loaded_kernels.clear();
  return batch;
}

FeedBatch BestFeed::ReadChanges(std::chrono::milliseconds timeout) {
  std::vector<std::int64_t> bests;
  std::vector<std::int64_t> series;
  for (const auto& [topic, id] : state_->news.Read(timeout)) {
    (topic == Topic::kBest ? bests : series).push_back(id);
  }
  std::set<std::string> kernels;
  if (!series.empty()) {
    for (const Row& row :
         state_->Query("SELECT kernel_hash FROM series WHERE id = ANY($1)", {series})) {
      kernels.insert(row.Text("kernel_hash"));
    }
  }
  return state_->ReadSome(bests, std::move(kernels));
}

FeedBatch BestFeed::ReadCorrections() {
  using GivenBest = State::GivenBest;
  const std::int64_t after = state_->checked_up_to;
  const Row block =
      state_
          ->Query(
              "SELECT coalesce(array_agg(id), '{}') AS ids, coalesce(array_agg(stamp), '{}') AS "
              "stamps,"
              " coalesce(array_agg(DISTINCT kernel_hash), '{}') AS kernels FROM (SELECT id,"
              "  xmin::text AS stamp, (SELECT kernel_hash FROM problems WHERE id = problem_id)"
              "  FROM bests WHERE id > $1 ORDER BY id LIMIT $2) b",
              {after, kBestsPerCheck})
          .at(0);
  const std::vector<std::int64_t> ids = block.Ints("ids");
  const std::vector<std::int64_t> stamps = block.Ints("stamps");
  const bool is_last = ids.size() < kBestsPerCheck;
  const std::int64_t last =
      is_last ? std::numeric_limits<std::int64_t>::max() : std::ranges::max(ids);
  state_->checked_up_to = is_last ? 0 : last;

  const std::ranges::subrange given(
      std::ranges::upper_bound(state_->given, after, {}, &GivenBest::id),
      std::ranges::upper_bound(state_->given, last, {}, &GivenBest::id));
  std::vector<std::int64_t> changed;
  std::size_t found = 0;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const auto known = std::ranges::lower_bound(given, ids[i], {}, &GivenBest::id);
    const bool is_known = known != given.end() && known->id == ids[i];
    found += is_known ? 1 : 0;
    if (!is_known || known->stamp != stamps.at(i)) changed.push_back(ids[i]);
  }
  if (found < given.size()) throw BestsAreGone();
  const std::vector<std::string> kernels = block.Texts("kernels");
  return state_->ReadSome(changed, {kernels.begin(), kernels.end()});
}

}  // namespace tunefleet::server
