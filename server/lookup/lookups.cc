#include "server/lookup/lookups.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "platform/system/pause.h"
#include "server/tally/tally.h"

namespace tunefleet::server {
namespace {

// Also how long a CatchUp may have to wait for its turn.
constexpr std::chrono::milliseconds kLongestWaitForChanges(25);
constexpr std::chrono::seconds kLongestCatchUp(3);
constexpr std::chrono::milliseconds kPauseBeforeFollowingAgain(250);
constexpr std::chrono::milliseconds kMissFlushPeriod(500);
// News can be lost, so the index is also compared with the database, one part in so many of the
// time.
constexpr int kCheckDutyCycle = 100;
constexpr std::chrono::seconds kShortestCheckPause(1);
constexpr std::chrono::seconds kLongestCheckPause(5);

// Counts a lookup when it ends, also if that is by an exception.
class LookupTimer {
 public:
  LookupTimer() = default;
  LookupTimer(const LookupTimer&) = delete;
  LookupTimer& operator=(const LookupTimer&) = delete;
  ~LookupTimer() { CountLookup(match_, std::chrono::steady_clock::now() - start_); }

  void Matched(v1::Match match) { match_ = match; }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  v1::Match match_ = v1::MATCH_UNSPECIFIED;
};

std::uint64_t RandomGeneration() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1, std::uint64_t{1} << 62)(source);
}

}  // namespace

Lookups::Lookups(Database& database, std::optional<BestsFolder> copy)
    : database_(database),
      copy_(std::move(copy)),
      first_generation_(RandomGeneration()),
      miss_thread_([this](const std::stop_token& stop) {
        for (bool goes_on = true; goes_on;) {
          goes_on = Pause(stop, kMissFlushPeriod);
          try {
            FlushMisses();
          } catch (const Error& error) {
            spdlog::debug("storing misses: {}", error.what());
          }
        }
      }),
      feed_thread_([this](const std::stop_token& stop) { Follow(stop); }) {}

bool Lookups::AwaitLoaded(std::chrono::milliseconds timeout) {
  const MutexLock lock(mutex_);
  return progress_.wait_for(mutex_, timeout, [this] { return loaded_.load(); });
}

void Lookups::RequireLoaded() const {
  if (!loaded_) throw Error(Error::Code::kUnavailable, "the server is still loading the bests");
}

Lookup Lookups::FindOrThrow(const v1::GetBestConfigRequest& request) {
  RequireLoaded();
  // First, so that a change in between outdates the answer.
  v1::GetBestConfigResponse stamp;
  stamp.set_generation(generation());
  Lookup lookup = index_.FindEncoded(request);
  if (!lookup.has_exact_best && !request.browsing()) {
    misses_.Add(
        {.key = std::move(lookup.key), .count = 1, .last_time = std::chrono::system_clock::now()});
  }
  if (lookup.encoded.empty()) throw Error(Error::Code::kNotFound, lookup.refusal);
  stamp.AppendToString(&lookup.encoded);
  return lookup;
}

std::string Lookups::Find(const v1::GetBestConfigRequest& request) {
  LookupTimer timer;
  Lookup lookup = FindOrThrow(request);
  timer.Matched(lookup.match);
  return std::move(lookup.encoded);
}

std::string Lookups::FindSerialized(const std::string& request) {
  LookupTimer timer;
  const std::uint64_t version = index_.version();
  if (std::optional<std::string> reply = memo_.Find(request, version)) {
    timer.Matched(v1::MATCH_EXACT);
    return *std::move(reply);
  }
  v1::GetBestConfigRequest decoded;
  if (!decoded.ParseFromString(request)) throw BadInput("the request cannot be decoded");
  Lookup lookup = FindOrThrow(decoded);
  timer.Matched(lookup.match);
  // The others are misses, each of which is counted.
  if (lookup.match == v1::MATCH_EXACT) memo_.Keep(request, lookup.encoded, version);
  return std::move(lookup.encoded);
}

v1::ListBestsResponse Lookups::List(const v1::ListBestsRequest& request) const {
  RequireLoaded();
  return index_.List(request);
}

v1::ListMissesResponse Lookups::ListMisses(const v1::ListMissesRequest& request) {
  FlushMisses();
  return database_.Transact([&](Transaction& tx) { return server::ListMisses(tx, request); });
}

void Lookups::FlushMisses() {
  const MutexLock lock(flush_mutex_);
  std::vector<MissCount> misses = misses_.Take();
  if (misses.empty()) return;
  try {
    database_.Transact([&](Transaction& tx) { StoreMisses(tx, misses); });
  } catch (const Error& error) {
    if (error.code() == Error::Code::kUnavailable) {
      for (MissCount& miss : misses) misses_.Add(std::move(miss));
    }
    throw;
  }
}

void Lookups::OnChange(std::function<void()> listener) {
  const MutexLock lock(mutex_);
  listener_ = std::move(listener);
}

void Lookups::CatchUp() {
  const MutexLock lock(mutex_);
  const std::uint64_t ticket = ++catch_ups_asked_;
  progress_.wait_for(mutex_, kLongestCatchUp,
                     [&]() REQUIRES(mutex_) { return catch_ups_done_ >= ticket; });
}

void Lookups::Follow(const std::stop_token& stop) {
  do {
    try {
      FollowOneFeed(stop);
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable)
        spdlog::error("reading bests: {}", error.what());
    }
  } while (Pause(stop, kPauseBeforeFollowingAgain));
}

void Lookups::FollowOneFeed(const std::stop_token& stop) {
  BestFeed feed(database_.url());
  std::set<std::string> to_copy = copy_ ? copy_->Kernels() : std::set<std::string>();
  const auto apply = [&](FeedBatch batch) {
    std::set<std::string> changed = index_.Apply(std::move(batch));
    if (copy_) to_copy.merge(changed);
  };
  index_.MarkAllStale();
  for (auto batch = feed.ReadAll(); !batch.bests.empty(); batch = feed.ReadAll()) {
    if (stop.stop_requested()) return;
    apply(std::move(batch));
  }
  index_.EraseStale();

  using Clock = std::chrono::steady_clock;
  Clock::time_point next_check = Clock::now() + kShortestCheckPause;
  for (std::uint64_t asked = 0, told = 0; !stop.stop_requested();) {
    bool catches_up = false;
    {
      const MutexLock lock(mutex_);
      loaded_ = true;
      if (std::exchange(told, generation()) != generation() && listener_) listener_();
      catch_ups_done_ = std::max(catch_ups_done_, std::exchange(asked, catch_ups_asked_));
      catches_up = asked > catch_ups_done_;
      progress_.notify_all();
    }
    apply(feed.ReadChanges(catches_up ? std::chrono::milliseconds(0) : kLongestWaitForChanges));
    if (const Clock::time_point start = Clock::now(); start >= next_check) {
      FeedBatch corrections = feed.ReadCorrections();
      const bool found_some = !corrections.bests.empty();
      apply(std::move(corrections));
      const Clock::duration pause = std::clamp<Clock::duration>(
          (Clock::now() - start) * kCheckDutyCycle, kShortestCheckPause, kLongestCheckPause);
      next_check = found_some ? start : Clock::now() + pause;
    }
    if (copy_) copy_->Update(std::exchange(to_copy, {}), index_);
  }
}

}  // namespace tunefleet::server
