#include "server/scheduler/job_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/wire/values.h"
#include "server/scheduler/intake.h"
#include "server/scheduler/targets/capabilities.h"

namespace tunefleet::server {
namespace {

// Leases that no agent has taken for this long are behind others in the queue.
constexpr std::chrono::seconds kLongWaitInQueue(2);

// To see what has been reported, all of the job's leases are read: the more, the less often.
constexpr std::chrono::microseconds kRestPerLease(25);
constexpr std::chrono::microseconds kLongestRestFromQueue(500'000);

}  // namespace

JobRun::JobRun(Database& database, const Tenure& tenure)
    : database_(database),
      tenure_(tenure),
      plan_(database.Transact([&](Transaction& tx) { return ReadJob(tx, tenure.job_id); })),
      needs_(NeedsOf(plan_)) {
  database_.Transact([&](Transaction& tx) {
    terms_ = ReadJobTerms(tx, tenure_.job_id);
    const std::vector<SearchHead> searches = ReadUnfinishedSearches(tx, tenure_.job_id);
    unopened_.assign(searches.begin(), searches.end());
  });
  may_have_twin_ = !terms_.remeasure && terms_.precedent != Precedent::kNone &&
                   std::ranges::none_of(unopened_, &SearchHead::started);
}

std::optional<JobRun::Clock::time_point> JobRun::Step(const FleetView& fleet) {
  FindAwaitedTargets(fleet);
  if (WaitsForTwin()) return Clock::time_point::max();

  const bool may_collect = Clock::now() >= next_collect_;
  if (may_collect) Collect();

  Clock::time_point next = OpenNextSearch(fleet) ? Clock::now() : Clock::time_point::max();
  if (!may_collect) next = std::min(next, next_collect_);
  for (SearchRun& search : open_) {
    const Capacity capacity = fleet.CapacityFor(search.setting().target_id, needs_);
    next = std::min(next, search.Advance(capacity.slots, capacity.drivers));
  }
  if (open_.remove_if(std::mem_fn(&SearchRun::ended)) > 0) next = Clock::now();

  if (open_.empty() && unopened_.empty() && terms_.awaited_targets.empty()) {
    TransactUnder(database_, tenure_, [&](Transaction& tx) { FinishJob(tx, tenure_.job_id); });
    return std::nullopt;
  }
  SayWaitingFor(FindHoldUp(fleet));
  return next;
}

void JobRun::Collect() {
  Outstanding outstanding;
  if (!open_.empty()) {
    outstanding =
        database_.Transact([&](Transaction& tx) { return ReadOutstanding(tx, tenure_.job_id); });
  }
  std::int64_t leases = 0;
  for (SearchRun& search : open_) {
    const std::int64_t id = search.setting().search_id;
    leases += std::ssize(outstanding.ordinals[id]);
    search.Collect(outstanding.ordinals[id], outstanding.with_agents.contains(id));
  }
  if (!outstanding.with_agents.empty() || leases == 0) last_with_agents_ = Clock::now();
  next_collect_ = Clock::now() + std::min(leases * kRestPerLease, kLongestRestFromQueue);
}

void JobRun::FindAwaitedTargets(const FleetView& fleet) {
  if (terms_.awaited_targets.empty()) return;
  const TargetChoice choice = ChooseTargets(fleet, needs_, terms_.awaited_targets);
  if (choice.targets.empty()) return;
  const std::vector<SearchHead> searches = TransactUnder(database_, tenure_, [&](Transaction& tx) {
    InsertSearches(tx, tenure_.job_id, ListSearches(plan_, choice.targets));
    NoteTargets(tx, tenure_.job_id, choice.notes, choice.unmatched);
    return ReadUnfinishedSearches(tx, tenure_.job_id);
  });
  terms_.awaited_targets = choice.unmatched;
  unopened_.assign(searches.begin(), searches.end());
  for (const SearchRun& search : open_) {
    unopened_.remove_if(
        [&](const SearchHead& head) { return head.id == search.setting().search_id; });
  }
}

bool JobRun::WaitsForTwin() {
  if (!may_have_twin_ || unopened_.empty()) return false;
  const std::optional<std::int64_t> twin = database_.Transact([&](Transaction& tx) {
    terms_.precedent = ReadJobTerms(tx, tenure_.job_id).precedent;
    return FindRunningTwin(tx, tenure_.job_id);
  });
  may_have_twin_ = twin.has_value();
  if (twin) SayWaitingFor(fmt::format("job {}, which is the same, to reuse its trials", *twin));
  return may_have_twin_;
}

bool JobRun::OpenNextSearch(const FleetView& fleet) {
  std::map<std::int64_t, bool> has_room;
  const auto find_room = [&](std::int64_t target_id) {
    const std::int64_t slots = fleet.CapacityFor(target_id, needs_).slots;
    std::int64_t demand = 0;
    for (const SearchRun& search : open_) {
      if (search.setting().target_id == target_id) demand += search.Demand(slots);
    }
    return demand < slots;
  };
  const auto head = std::ranges::find_if(unopened_, [&](const SearchHead& each) {
    if (!has_room.contains(each.target_id)) has_room[each.target_id] = find_room(each.target_id);
    return each.started || has_room[each.target_id];
  });
  if (head == unopened_.end()) return false;

  const v1::Target target =
      database_.Transact([&](Transaction& tx) { return ReadTarget(tx, head->target_id); });
  open_.emplace_back(database_, SearchSetting{.plan = plan_,
                                              .tenure = tenure_,
                                              .terms = terms_,
                                              .needs = needs_,
                                              .search_id = head->id,
                                              .target_id = head->target_id,
                                              .target = target,
                                              .limits = FromProto(target.limits()),
                                              .group = plan_.groups().at(head->group_index),
                                              .problem_ids = {}});
  unopened_.erase(head);
  return true;
}

std::string JobRun::FindHoldUp(const FleetView& fleet) {
  std::set<std::int64_t> targets;
  for (const SearchRun& search : open_) targets.insert(search.setting().target_id);
  for (const SearchHead& head : unopened_) targets.insert(head.target_id);
  if (targets.empty()) return DescribeAwaited(terms_.awaited_targets);

  const auto has_agents = [&](std::int64_t id) { return fleet.CapacityFor(id, needs_).slots > 0; };
  if (std::ranges::none_of(targets, has_agents)) {
    const v1::Target target =
        database_.Transact([&](Transaction& tx) { return ReadTarget(tx, *targets.begin()); });
    return fmt::format("an agent for {}: none is connected, or its device is out of service",
                       DescribeTarget(target));
  }
  if (Clock::now() - last_with_agents_ < kLongWaitInQueue) return {};
  return "a free device: other jobs are ahead in the queue";
}

void JobRun::SayWaitingFor(const std::string& cause) {
  if (cause == terms_.waiting_for) return;
  TransactUnder(database_, tenure_,
                [&](Transaction& tx) { SetWaitingFor(tx, tenure_.job_id, cause); });
  terms_.waiting_for = cause;
}

}  // namespace tunefleet::server
