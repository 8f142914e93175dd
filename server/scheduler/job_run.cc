#include "server/scheduler/job_run.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <limits>

#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"
#include "server/scheduler/intake.h"
#include "server/scheduler/targets/capabilities.h"
#include "server/store/problems.h"

namespace tunefleet::server {
namespace {

// A job of which no agent has had a lease for this long is behind others in the queue.
constexpr std::chrono::seconds kLongWaitInQueue(2);

// News can be lost. Of twins there may be thousands, and they lose little by waiting.
constexpr std::chrono::seconds kLookAtLeasesEvery(1);
constexpr std::chrono::seconds kLookAtTwinEvery(20);

// To see what has been reported, all of the job's leases are read: the more, the less often.
constexpr std::chrono::microseconds kRestPerLease(25);
constexpr std::chrono::microseconds kLongestRestFromQueue(500'000);

// A search under a time limit is taken to make a trial a second.
std::int64_t ExpectedTrials(const v1::Search& search, const std::list<SearchHead>& searches) {
  std::int64_t most = std::numeric_limits<std::int32_t>::max();
  if (search.has_max_time()) most = std::min(most, search.max_time().seconds() + 1);
  std::int64_t sum = 0;
  for (const SearchHead& head : searches)
    sum += head.ended ? 0 : std::min(head.planned_trials, most);
  return sum;
}

}  // namespace

JobRun::JobRun(Database& database, const Clock& clock, Admission& admission, const JobFence& fence)
    : database_(database), clock_(clock), admission_(admission), fence_(fence) {
  auto [job, searches] = database_.Transact([&](Transaction& tx) {
    terms_ = ReadJobTerms(tx, fence_.job_id);
    return std::pair(ReadJob(tx, fence_.job_id), ReadSearchHeads(tx, fence_.job_id));
  });
  needs_ = NeedsOf(plan_.emplace(std::move(job)));
  TakeSearches(searches);
  may_have_twin_ = !terms_.remeasure && terms_.precedent != Precedent::kNone &&
                   std::ranges::none_of(searches, &SearchHead::started);
}

const Plan& JobRun::LoadPlan() {
  if (plan_) return *plan_;
  return plan_.emplace(
      database_.Transact([&](Transaction& tx) { return ReadJob(tx, fence_.job_id); }));
}

// A target gets all of its searches at once.
void JobRun::TakeSearches(const std::vector<SearchHead>& searches) {
  std::map<std::int64_t, TargetSearches> found;
  for (const SearchHead& head : searches) found[head.target_id].unopened.push_back(head);
  std::erase_if(found, [](const auto& each) {
    return std::ranges::all_of(each.second.unopened, &SearchHead::ended);
  });
  targets_.merge(found);
}

Instant JobRun::Step(const FleetView& fleet) {
  FindAwaitedTargets(fleet);
  if (WaitsForTwin()) {
    plan_.reset();
    return clock_.Now() + kLookAtTwinEvery;
  }
  Instant next = next_collect_;
  if (clock_.Now() >= next_collect_) {
    Collect();
    next = Instant::max();
  }
  for (auto& [id, searches] : targets_) {
    next = std::min(next, Advance(id, searches, fleet.CapacityFor(id, needs_)));
  }
  std::erase_if(targets_, [](const auto& each) {
    return each.second.open.empty() && each.second.unopened.empty();
  });
  if (targets_.empty() && terms_.awaited_targets.empty()) {
    const v1::JobState state = TransactFenced(
        database_, fence_, [&](Transaction& tx) { return FinishJob(tx, fence_.job_id); });
    spdlog::info("job {} has ended: {}", fence_.job_id, ToWord(state));
    return Instant::max();
  }
  SayWaitingFor(FindHoldUp(fleet));
  if (HasOpenSearches()) return std::min(next, clock_.Now() + kLookAtLeasesEvery);
  if (next == Instant::max()) plan_.reset();
  return terms_.waiting_for.empty() ? std::min(next, last_with_agents_ + kLongWaitInQueue) : next;
}

void JobRun::FindAwaitedTargets(const FleetView& fleet) {
  if (terms_.awaited_targets.empty()) return;
  const TargetChoice choice = ChooseTargets(fleet, needs_, terms_.awaited_targets);
  if (choice.targets.empty()) return;
  const std::vector<NewSearch> searches = ListSearches(LoadPlan(), choice.targets, clock_).searches;
  TakeSearches(TransactFenced(database_, fence_, [&](Transaction& tx) {
    InsertSearches(tx, fence_.job_id, searches);
    NoteTargets(tx, fence_.job_id, choice.notes, choice.unmatched);
    return ReadSearchHeads(tx, fence_.job_id);
  }));
  terms_.awaited_targets = choice.unmatched;
}

bool JobRun::WaitsForTwin() {
  if (!may_have_twin_ || targets_.empty()) return false;
  twin_ = database_.Transact([&](Transaction& tx) {
    terms_.precedent = ReadJobTerms(tx, fence_.job_id).precedent;
    return FindRunningTwin(tx, fence_.job_id);
  });
  if (twin_) SayWaitingFor(fmt::format("job {}, which is the same, to reuse its trials", *twin_));
  return may_have_twin_ = twin_.has_value();
}

void JobRun::Collect() {
  if (!HasOpenSearches()) return;
  const Outstanding outstanding = database_.Transact([&](Transaction& tx) {
    Outstanding found = ReadOutstanding(tx, fence_.job_id);
    for (auto& [target_id, searches] : targets_) {
      for (JointSearch& search : searches.open) search.ReadReported(tx, found);
    }
    return found;
  });
  for (auto& [target_id, searches] : targets_) {
    for (JointSearch& search : searches.open) {
      search.Collect();
      searches.unfit_slots = std::max(searches.unfit_slots, search.unfit_slots());
    }
  }
  std::int64_t leases = 0;
  bool is_with_agents = false;
  for (const auto& [search_id, queued] : outstanding) {
    leases += std::ssize(queued.ordinals);
    is_with_agents = is_with_agents || queued.is_with_agents;
  }
  if (is_with_agents || leases == 0) last_with_agents_ = clock_.Now();
  next_collect_ = clock_.Now() + std::min(leases * kRestPerLease, kLongestRestFromQueue);
}

// It opens one joint search at most, so that other jobs get a turn.
Instant JobRun::Advance(std::int64_t target_id, TargetSearches& searches,
                        const Capacity& capacity) {
  auto& [unopened, open, ticket, unfit_slots] = searches;
  if (!ticket) {
    ticket.emplace(admission_,
                   Admission::Request{.job_id = fence_.job_id,
                                      .target_id = target_id,
                                      .needs = needs_,
                                      .submitter = terms_.submitter,
                                      .priority = terms_.priority,
                                      .trials = ExpectedTrials(LoadPlan().job().search(), unopened),
                                      .started = unopened.front().started});
  }
  const auto demand = [&] {
    std::int64_t sum = 0;
    for (const JointSearch& search : searches.open) sum += search.Demand(capacity.slots);
    return sum;
  };
  if (open.empty() && !ticket->Update(capacity.slots, unopened.front().planned_trials)) {
    return Instant::max();
  }
  const auto may_open = [&] {
    return !searches.unopened.empty() &&
           (searches.unopened.front().started || demand() < capacity.slots);
  };
  if (may_open()) OpenNextSearches(target_id, searches);
  Instant next = Instant::max();
  for (JointSearch& search : open) {
    next = std::min(next, search.Advance(capacity.slots, capacity.drivers));
  }
  open.remove_if(std::mem_fn(&JointSearch::ended));
  const std::int64_t usable = capacity.slots - unfit_slots;
  ticket->Update(capacity.slots, unopened.empty() ? std::min(demand(), usable) : usable);
  return may_open() ? clock_.Now() : next;
}

void JobRun::OpenNextSearches(std::int64_t target_id, TargetSearches& searches) {
  const Plan& plan = LoadPlan();
  const v1::Target target =
      database_.Transact([&](Transaction& tx) { return ReadTarget(tx, target_id); });
  const Values limits = FromProto(target.limits());
  std::vector<SearchContext> contexts;
  bool have_ended = true;
  for (std::size_t count = CountJointGroups(plan, searches.unopened.front().group_index, limits);
       count > 0; --count, searches.unopened.pop_front()) {
    const SearchHead& head = searches.unopened.front();
    have_ended = have_ended && head.ended;
    contexts.push_back({.plan = plan,
                        .fence = fence_,
                        .terms = terms_,
                        .needs = needs_,
                        .search_id = head.id,
                        .target_id = target_id,
                        .target = target,
                        .limits = limits,
                        .group = plan.groups().at(head.group_index)});
  }
  if (have_ended) return;
  if (!HasOpenSearches()) last_with_agents_ = clock_.Now();
  searches.open.emplace_back(database_, clock_, std::move(contexts));
}

bool JobRun::HasOpenSearches() const {
  return std::ranges::any_of(targets_, [](const auto& each) { return !each.second.open.empty(); });
}

std::string JobRun::FindHoldUp(const FleetView& fleet) const {
  if (targets_.empty()) return DescribeAwaited(terms_.awaited_targets);
  const auto has_agents = [&](const auto& each) {
    return fleet.CapacityFor(each.first, needs_).slots > 0;
  };
  if (std::ranges::none_of(targets_, has_agents)) {
    const v1::Target target = database_.Transact(
        [&](Transaction& tx) { return ReadTarget(tx, targets_.begin()->first); });
    return fmt::format("an agent for {}: none is connected, or its device is out of service",
                       DescribeTarget(target));
  }
  if (clock_.Now() - last_with_agents_ < kLongWaitInQueue) return {};
  return "a free device: other jobs are ahead in the queue";
}

void JobRun::SayWaitingFor(const std::string& cause) {
  if (cause == terms_.waiting_for) return;
  TransactFenced(database_, fence_,
                 [&](Transaction& tx) { SetWaitingFor(tx, fence_.job_id, cause); });
  terms_.waiting_for = cause;
}

}  // namespace tunefleet::server
