#include "server/scheduler/miss_tuner.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/wire/values.h"
#include "server/scheduler/intake.h"
#include "server/scheduler/miss_job.h"
#include "server/scheduler/targets/capabilities.h"
#include "server/store/jobs.h"
#include "server/store/misses.h"

namespace tunefleet::server {
namespace {

constexpr int kMissPriority = -100;
constexpr int kDefaultMissJobsPerHour = 10;

struct MissPlan {
  Plan plan;
  Submission submission;
};

std::optional<MissPlan> PlanFor(const OpenMiss& miss, const Plan& parent,
                                const v1::Target& target) {
  try {
    std::optional<v1::Job> job = JobForMiss(parent, miss.key.workload, FromProto(target.limits()));
    if (!job) return std::nullopt;
    const Plan plan(*std::move(job));
    return MissPlan{
        .plan = plan,
        .submission = {
            .idempotency_key = fmt::format("miss:{}:{}", miss.parent_id, miss.id),
            .submitter = "tune_on_miss",
            .priority = kMissPriority,
            .parent_id = miss.parent_id,
            .searches = CheckedSearches(plan, {{.id = miss.target_id, .target = target}}),
            .notes = {fmt::format("queued by job {} for a lookup that missed", miss.parent_id)}}};
  } catch (const Error& error) {
    spdlog::info("job {} cannot be tuned for {}: {}", miss.parent_id, ToText(miss.key.workload),
                 error.what());
    return std::nullopt;
  }
}

bool HasQuota(Transaction& tx, std::int64_t parent_id, const Plan& parent) {
  const v1::TuneOnMiss& tune = parent.job().tune_on_miss();
  return CountRecentChildren(tx, parent_id) <
         (tune.has_max_per_hour() ? tune.max_per_hour() : kDefaultMissJobsPerHour);
}

// Returns false if the parent has to wait for its rate limit.
bool Weigh(Database& database, const FleetView& fleet, const OpenMiss& miss, const Plan& parent) {
  if (!database.Transact([&](Transaction& tx) { return HasQuota(tx, miss.parent_id, parent); })) {
    return false;
  }
  if (fleet.CapacityFor(miss.target_id, NeedsOf(parent)).slots == 0) return true;
  const std::optional<MissPlan> child = PlanFor(miss, parent, fleet.targets.at(miss.target_id));
  database.Transact([&](Transaction& tx) {
    if (!child) {
      CloseMiss(tx, miss, std::nullopt);
    } else if (HasQuota(tx, miss.parent_id, parent)) {
      CloseMiss(tx, miss, EnqueueJob(tx, child->plan, child->submission));
    }
  });
  return true;
}

}  // namespace

void QueueJobsForMisses(Database& database, const std::string& server_id) {
  const FleetView fleet =
      database.Transact([&](Transaction& tx) { return FleetView::Read(tx, server_id); });
  std::vector<std::int64_t> target_ids;
  for (const auto& [id, target] : fleet.targets) target_ids.push_back(id);

  // A parent at its limit must not keep the misses of others from being read.
  std::vector<std::int64_t> limited;
  for (std::size_t known = 0; !target_ids.empty(); known = limited.size()) {
    std::map<std::int64_t, Plan> parents;
    for (const OpenMiss& miss : database.Transact(
             [&](Transaction& tx) { return ReadOpenMisses(tx, target_ids, limited); })) {
      const std::int64_t id = miss.parent_id;
      if (std::ranges::count(limited, id) > 0) continue;
      if (!parents.contains(id)) {
        parents.emplace(id, database.Transact([&](Transaction& tx) { return ReadJob(tx, id); }));
      }
      if (!Weigh(database, fleet, miss, parents.at(id))) limited.push_back(id);
    }
    if (limited.size() == known) break;
  }
}

}  // namespace tunefleet::server
