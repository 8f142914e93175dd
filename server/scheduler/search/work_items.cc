#include "server/scheduler/search/work_items.h"

#include <limits>
#include <map>
#include <numeric>
#include <tuple>

#include "core/wire/values.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kFullInputCheckBytes = 2 << 20;

v1::Lease EmptyLease(const SearchContext& context) {
  v1::Lease lease;
  lease.set_job_id(context.fence.job_id);
  lease.set_job_digest(context.terms.digest);
  lease.set_search_id(context.search_id);
  return lease;
}

v1::Lease StartLease(const SearchContext& context, const Leaderboard& leaderboard,
                     const std::vector<std::size_t>& workloads) {
  v1::Lease lease = EmptyLease(context);
  for (const std::size_t w : workloads) {
    *lease.add_workloads()->mutable_values() = ToProto(context.group.workloads[w]);
  }
  if (!leaderboard.has_baseline()) return lease;
  const MeasuredConfig& baseline = leaderboard.scorer().baseline();
  *lease.mutable_baseline()->mutable_config()->mutable_values() = ToProto(baseline.config);
  for (const std::size_t w : workloads) {
    lease.mutable_baseline()->add_time_ms(baseline.measurements[w].time_ms());
  }
  return lease;
}

}  // namespace

WorkItem MakeTrialItem(const SearchContext& context, const Leaderboard& leaderboard,
                       std::int64_t ordinal, const Values& config, const TrialKeys& keys,
                       const std::vector<std::size_t>& workloads) {
  WorkItem item{.lease = StartLease(context, leaderboard, workloads)};
  v1::TrialWork& work = *item.lease.mutable_trial();
  *work.mutable_config()->mutable_values() = ToProto(config);
  const RankedConfig* leader = leaderboard.leader();
  for (const std::size_t w : workloads) {
    if (leader != nullptr && leaderboard.scorer().ranks_by_time()) {
      work.add_leader_ms(leader->measured.measurements[w].time_ms());
    }
    item.slots.push_back({context.search_id, ordinal, static_cast<int>(w)});
    item.problem_ids.push_back(context.problem_ids[w]);
    item.setup_keys.push_back(keys.setups[w]);
    item.baseline_keys.push_back(keys.baselines[w]);
  }
  return item;
}

std::vector<WorkItem> JoinTrialItems(std::vector<WorkItem> items) {
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  std::vector<WorkItem> joined;
  std::map<std::tuple<Values, std::optional<Values>, bool>, std::size_t> places;
  for (WorkItem& item : items) {
    const v1::Lease& lease = item.lease;
    const auto [place, is_first] = places.try_emplace(
        {FromProto(lease.trial().config().values()),
         lease.has_baseline() ? std::optional(FromProto(lease.baseline().config().values()))
                              : std::nullopt,
         lease.trial().leader_ms().empty()},
        joined.size());
    if (is_first) {
      joined.push_back(std::move(item));
      continue;
    }
    WorkItem& into = joined[place->second];
    into.lease.MergeFrom(lease);  // Its lists are appended, and all else is equal.
    into.lease.set_search_id(into.slots.front().search_id);
    append(into.slots, item.slots);
    append(into.problem_ids, item.problem_ids);
    append(into.setup_keys, item.setup_keys);
    append(into.baseline_keys, item.baseline_keys);
  }
  return joined;
}

WorkItem MakeFinalItem(const SearchContext& context, const Leaderboard& leaderboard,
                       std::int64_t final_id, const v1::FinalWork& work) {
  std::vector<std::size_t> all(context.workload_count());
  std::iota(all.begin(), all.end(), 0);
  WorkItem item{.lease = StartLease(context, leaderboard, all),
                .slots = {{context.search_id, kFinalOrdinal}},
                .final_id = final_id};
  *item.lease.mutable_final() = work;
  item.problem_ids = context.problem_ids;
  return item;
}

void QueueInputChecks(Transaction& tx, const SearchContext& context,
                      std::vector<v1::NodeInputs> inputs) {
  std::vector<WorkItem> items;
  std::size_t bytes = kFullInputCheckBytes;
  for (v1::NodeInputs& each : inputs) {
    if (bytes >= kFullInputCheckBytes) {
      items.push_back(
          {.lease = EmptyLease(context), .slots = {{context.search_id, kInputCheckOrdinal}}});
      bytes = 0;
    }
    bytes += each.ByteSizeLong();
    *items.back().lease.mutable_input_check()->add_inputs() = std::move(each);
  }
  QueueWork(tx, items, context.target_id, context.needs, std::numeric_limits<std::int32_t>::max());
}

void Queue(Transaction& tx, const SearchContext& context, const std::vector<WorkItem>& items) {
  QueueWork(tx, items, context.target_id, context.needs, context.terms.priority);
}

}  // namespace tunefleet::server
