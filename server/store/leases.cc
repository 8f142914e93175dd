#include "server/store/leases.h"

#include <algorithm>

#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

// Joins `leases l` with the holders that HolderParams gives as $1 to $3. IS TRUE leaves the id as
// the only way to find them.
const char* const kHeldAsSaid =
    " unnest($1::bigint[], $2::bigint[], $3::text[]) AS held(id, epoch, agent_id)"
    " WHERE l.id = held.id AND ((l.epoch, l.agent_id) = (held.epoch, held.agent_id)) IS TRUE ";

// The agents that lease `l` is not for.
const char* const kShunnedAgents =
    "(CASE WHEN l.shun_time > now() THEN l.passed_agents ELSE '{}' END"
    " || ARRAY(SELECT u.agent_id FROM unfit_agents u WHERE u.search_id = ANY(l.search_ids)))";

// True if a connected agent that is not among `agents` can run lease `l`.
std::string HasAgentBesides(const std::string& agents) {
  return "EXISTS (SELECT FROM agent_devices d JOIN agents a ON a.id = d.agent_id"
         " WHERE d.target_id = l.target_id AND l.needs <@ d.capabilities AND d.slots > 0"
         " AND a.server_id IS NOT NULL AND a.id <> ALL(" +
         agents + "))";
}

Params HolderParams(const std::vector<LeaseHolder>& holders) {
  std::vector<std::int64_t> ids;
  std::vector<std::int64_t> epochs;
  std::vector<std::string> agents;
  for (const LeaseHolder& holder : holders) {
    ids.push_back(holder.id);
    epochs.push_back(holder.epoch);
    agents.push_back(holder.agent_id);
  }
  return {ids, epochs, agents};
}

WorkItem ToWorkItem(const Row& row) {
  const std::vector<std::int64_t> searches = row.Ints("search_ids");
  const std::vector<std::int64_t> ordinals = row.Ints("ordinals");
  const std::vector<std::int64_t> workloads = row.Ints("workload_indices");
  std::vector<TrialSlot> slots;
  slots.reserve(searches.size());
  for (std::size_t index = 0; index < searches.size(); ++index) {
    slots.push_back({searches[index], ordinals.at(index), static_cast<int>(workloads.at(index))});
  }
  return {.lease = MessageIn<v1::Lease>(row, "lease"),
          .slots = std::move(slots),
          .final_id = row.Has("final_id") ? std::optional(row.Int("final_id")) : std::nullopt,
          .problem_ids = row.Ints("problem_ids"),
          .setup_keys = row.Texts("setup_keys"),
          .baseline_keys = row.Texts("baseline_keys")};
}

Losses ToLosses(const Row& row) {
  return {.all = row.SmallInt("losses"), .after_start = row.SmallInt("losses_after_start")};
}

}  // namespace

void QueueWork(Transaction& tx, const std::vector<WorkItem>& items, std::int64_t target_id,
               const Capabilities& needs, int priority) {
  std::vector<Params> rows;
  for (const WorkItem& item : items) {
    std::vector<std::int64_t> searches;
    std::vector<std::int64_t> ordinals;
    std::vector<std::int64_t> workloads;
    for (const TrialSlot& slot : item.slots) {
      searches.push_back(slot.search_id);
      ordinals.push_back(slot.ordinal);
      workloads.push_back(slot.workload_index);
    }
    rows.push_back({item.lease.job_id(), item.lease.search_id(), target_id, priority, needs,
                    Stored(item.lease), item.final_id, searches, ordinals, workloads,
                    item.problem_ids, item.setup_keys, item.baseline_keys});
    tx.Announce(Topic::kQueued);
  }
  tx.Insert(
      "leases (job_id, search_id, target_id, priority, needs, lease, final_id, search_ids,"
      " ordinals, workload_indices, problem_ids, setup_keys, baseline_keys)",
      std::move(rows));
}

void WithdrawLeases(Transaction& tx, const std::vector<std::int64_t>& search_ids,
                    std::int64_t job_id) {
  if (tx.QueryRow("DELETE FROM leases WHERE job_id = $1 AND search_ids <@ $2 RETURNING id",
                  {job_id, search_ids})) {
    tx.Announce(Topic::kWithdrawn);
  }
}

std::map<std::int64_t, v1::Lease> ReadQueuedWork(Transaction& tx, std::int64_t search_id,
                                                 std::int64_t job_id) {
  std::map<std::int64_t, v1::Lease> leases;
  for (const Row& row :
       tx.Query("SELECT ordinals[array_position(search_ids, $2::bigint)] AS ordinal, lease"
                " FROM leases WHERE job_id = $1 AND $2::bigint = ANY(search_ids)",
                {job_id, search_id})) {
    leases[row.Int("ordinal")] = MessageIn<v1::Lease>(row, "lease");
  }
  return leases;
}

Outstanding ReadOutstanding(Transaction& tx, std::int64_t job_id) {
  Outstanding outstanding;
  for (const Row& row : tx.Query(
           "SELECT slot.search_id, array_agg(ordinal) AS ordinals, count(agent_id) AS granted,"
           " (SELECT coalesce(sum(slots), 0) FROM unfit_agents u JOIN agent_devices d"
           "  USING (agent_id) WHERE (u.search_id, d.target_id) = (slot.search_id, l.target_id))"
           "  AS unfit FROM leases l, unnest(search_ids, ordinals) AS slot(search_id, ordinal)"
           " WHERE job_id = $1 GROUP BY slot.search_id, target_id",
           {job_id})) {
    QueuedWork& queued =
        outstanding[row.Int("search_id")] = {.ordinals = row.Ints("ordinals"),
                                             .is_with_agents = row.Int("granted") > 0,
                                             .unfit_slots = row.Int("unfit")};
    std::ranges::sort(queued.ordinals);
  }
  return outstanding;
}

std::int64_t ReadLatestLeaseId(Transaction& tx) {
  return tx.Query("SELECT coalesce(max(id), 0) AS id FROM leases").at(0).Int("id");
}

void VacuumLeases(Database& database) {
  database.RunAlone("VACUUM (SKIP_LOCKED, TRUNCATE false) leases");
}

std::vector<std::vector<WaitingJob>> ReadWaitingJobs(Transaction& tx,
                                                     const std::vector<FreeSlots>& free_slots) {
  std::vector<std::vector<WaitingJob>> jobs(free_slots.size());
  if (free_slots.empty()) return jobs;
  std::vector<std::int64_t> targets;
  std::vector<Capabilities> capabilities;
  std::vector<std::int64_t> slots;
  for (const FreeSlots& offered : free_slots) {
    targets.push_back(offered.offer.target_id);
    capabilities.push_back(offered.offer.capabilities);
    slots.push_back(offered.slots);
  }
  // A few more than fit, since the first in line may not suit the devices that are offered.
  for (const Row& row :
       tx.Query("SELECT place, j.id, target_id, submitter, queued.priority, waiting"
                " FROM unnest($1::bigint[], $2::text[], $3::bigint[])"
                "  WITH ORDINALITY AS offered(target_id, capabilities, slots, place), jobs j,"
                " LATERAL (SELECT count(*) AS waiting, max(priority) AS priority FROM ("
                "  SELECT priority, needs FROM leases"
                "  WHERE job_id = j.id AND target_id = offered.target_id AND agent_id IS NULL"
                "  ORDER BY id LIMIT slots + 4) next WHERE needs <@ capabilities::text[]) queued"
                " WHERE j.state = 'running' AND waiting > 0",
                {targets, capabilities, slots})) {
    jobs.at(row.Int("place") - 1)
        .push_back({.job_id = row.Int("id"),
                    .target_id = row.Int("target_id"),
                    .submitter = row.Text("submitter"),
                    .priority = row.SmallInt("priority"),
                    .waiting = row.Int("waiting")});
  }
  return jobs;
}

std::vector<std::deque<WaitingLease>> LockWaitingLeases(Transaction& tx, std::int64_t target_id,
                                                        const std::vector<Draw>& draws) {
  std::vector<std::int64_t> jobs;
  std::vector<std::int64_t> after_ids;
  std::vector<std::int64_t> counts;
  for (const Draw& draw : draws) {
    jobs.push_back(draw.job_id);
    after_ids.push_back(draw.after_id);
    counts.push_back(draw.count);
  }
  std::vector<std::deque<WaitingLease>> drawn(draws.size());
  for (const Row& row : tx.Query(
           "SELECT place, l.id, losses, losses_after_start,"
           "  CASE WHEN shun_time > now() THEN shunned_uuid ELSE '' END AS shunned_uuid,"
           "  CASE WHEN shunned = '{}' THEN shunned WHEN " +
               HasAgentBesides("shunned") +
               " THEN shunned ELSE '{}' END AS shunned_agents"
               " FROM unnest($2::bigint[], $3::bigint[], $4::bigint[])"
               "  WITH ORDINALITY AS draw(job_id, after_id, count, place),"
               " LATERAL (SELECT l.id, l.target_id, needs, losses, losses_after_start, shun_time,"
               "   shunned_uuid, " +
               kShunnedAgents +
               " AS shunned FROM leases l"
               "  WHERE l.job_id = draw.job_id AND l.target_id = $1 AND l.agent_id IS NULL"
               "   AND l.id > after_id ORDER BY l.id LIMIT count FOR UPDATE SKIP LOCKED) l"
               " ORDER BY l.id",
           {target_id, jobs, after_ids, counts})) {
    drawn.at(row.Int("place") - 1)
        .push_back({.id = row.Int("id"),
                    .losses = ToLosses(row),
                    .shunned_uuid = row.Text("shunned_uuid"),
                    .shunned_agents = row.Texts("shunned_agents")});
  }
  return drawn;
}

std::map<std::int64_t, v1::Lease> GrantLeases(Transaction& tx, const std::vector<Grant>& grants) {
  std::map<std::int64_t, v1::Lease> leases;
  if (grants.empty()) return leases;
  std::vector<std::int64_t> ids;
  std::vector<std::string> agents;
  std::vector<std::string> streams;
  std::vector<int> devices;
  for (const Grant& grant : grants) {
    ids.push_back(grant.lease_id);
    agents.push_back(grant.stream.agent_id);
    streams.push_back(grant.stream.stream);
    devices.push_back(grant.device_index);
  }
  for (const Row& row :
       tx.Query("UPDATE leases l SET agent_id = a.id, device_index = granted.device_index,"
                "  epoch = epoch + 1, started = false"
                " FROM unnest($1::bigint[], $2::text[], $3::text[], $4::integer[])"
                "  AS granted(id, agent_id, stream, device_index)"
                " JOIN agents a ON a.id = granted.agent_id AND a.stream = granted.stream"
                " WHERE l.id = granted.id RETURNING l.id, epoch, l.device_index, lease,"
                "  extract(epoch FROM now() - queue_time) AS waited_s",
                {ids, agents, streams, devices})) {
    if (row.Int("epoch") == 1) tx.tally().queue_waits.emplace_back(row.Double("waited_s"));
    v1::Lease& lease = leases[row.Int("id")] = MessageIn<v1::Lease>(row, "lease");
    lease.mutable_id()->set_id(row.Int("id"));
    lease.mutable_id()->set_epoch(row.Int("epoch"));
    lease.set_device(row.SmallInt("device_index"));
  }
  return leases;
}

std::vector<HeldLease> ReadHeldLeases(Transaction& tx, const std::vector<std::string>& agent_ids) {
  std::vector<HeldLease> held;
  for (const Row& row :
       tx.Query("SELECT id, epoch, agent_id, device_index, losses, losses_after_start FROM leases"
                " WHERE agent_id = ANY($1)",
                {agent_ids})) {
    held.push_back({.holder = {row.Int("id"), row.Int("epoch"), row.Text("agent_id")},
                    .device_index = row.SmallInt("device_index"),
                    .losses = ToLosses(row)});
  }
  return held;
}

void MarkStarted(Transaction& tx, const std::vector<LeaseHolder>& holders) {
  if (holders.empty()) return;
  tx.Query(std::string("UPDATE leases l SET started = true FROM") + kHeldAsSaid + "AND NOT started",
           HolderParams(holders));
}

void ReleaseLeases(Transaction& tx, const std::vector<LeaseHolder>& holders) {
  if (holders.empty()) return;
  tx.Query(std::string("UPDATE leases l SET agent_id = NULL FROM") + kHeldAsSaid,
           HolderParams(holders));
  tx.Announce(Topic::kQueued);
}

bool MarkUnfit(Transaction& tx, const LeaseHolder& holder, const std::vector<int>& workloads) {
  Params params = HolderParams({holder});
  params.emplace_back(workloads);
  return tx
      .QueryRow(
          std::string("INSERT INTO unfit_agents SELECT DISTINCT l.job_id, s.id, l.agent_id"
                      " FROM leases l CROSS JOIN unnest($4::integer[]) AS workload"
                      " JOIN searches s ON s.id = coalesce(search_ids[workload + 1], search_id),") +
              kHeldAsSaid +
              "AND s.baseline IS NOT NULL ON CONFLICT (search_id, agent_id)"
              " DO UPDATE SET job_id = excluded.job_id RETURNING job_id",
          params)
      .has_value();
}

bool PassLeaseOn(Transaction& tx, const LeaseHolder& holder, const Handover& handover) {
  Params params = HolderParams({holder});
  params.insert(params.end(), {handover.attempts, handover.patience});
  tx.Announce(Topic::kQueued);
  return tx
      .QueryRow(std::string("UPDATE leases l SET agent_id = NULL, shunned_uuid = '',"
                            " passed_agents = passed_agents || l.agent_id,"
                            " machine_errors = machine_errors + ($4::integer IS NOT NULL)::integer,"
                            " shun_time = coalesce(now() + $5::interval, 'infinity') FROM") +
                    kHeldAsSaid +
                    "AND (machine_errors + 1 < $4) IS NOT FALSE"
                    " AND l.agent_id <> ALL(passed_agents) AND " +
                    HasAgentBesides(std::string(kShunnedAgents) + " || l.agent_id") +
                    " RETURNING l.id",
                params)
      .has_value();
}

bool HasUntriedAgent(Transaction& tx, const LeaseHolder& holder) {
  return tx
      .QueryRow(std::string("SELECT FROM leases l,") + kHeldAsSaid + "AND " +
                    HasAgentBesides("l.passed_agents || l.agent_id"),
                HolderParams({holder}))
      .has_value();
}

void RetryLease(Transaction& tx, const LeaseHolder& holder, const Retry& retry) {
  Params params = HolderParams({holder});
  params.insert(params.end(), {retry.attempts, retry.device_uuid, retry.pause});
  tx.Query(std::string("UPDATE leases l SET agent_id = NULL, machine_errors = machine_errors + 1,"
                       " passed_agents = '{}', shunned_uuid = $5, shun_time = now() + $6::interval"
                       " FROM") +
               kHeldAsSaid + "AND machine_errors + 1 < $4",
           params);
  tx.Announce(Topic::kQueued);
}

std::map<std::int64_t, WorkItem> TakeLeases(Transaction& tx,
                                            const std::vector<LeaseHolder>& holders) {
  std::map<std::int64_t, WorkItem> taken;
  if (holders.empty()) return taken;
  for (const Row& row :
       tx.Query(std::string("DELETE FROM leases l USING") + kHeldAsSaid + "RETURNING l.*",
                HolderParams(holders))) {
    WorkItem& item = taken[row.Int("id")] = ToWorkItem(row);
    item.lease.mutable_id()->set_epoch(row.Int("epoch"));
  }
  return taken;
}

Expiry ExpireAgents(Transaction& tx, const Losses& limits) {
  Expiry expiry;
  for (const Row& agent :
       tx.Query("SELECT id, hello FROM agents WHERE expire_time < now() FOR UPDATE SKIP LOCKED")) {
    const auto hello = MessageIn<v1::Hello>(agent, "hello");
    expiry.agents.push_back({.id = agent.Text("id"), .host = hello.host()});
    for (const Row& row : tx.Query("UPDATE leases SET agent_id = NULL, losses = losses + 1,"
                                   " losses_after_start = losses_after_start + started::integer"
                                   " WHERE agent_id = $1 RETURNING *",
                                   {agent.Text("id")})) {
      ++expiry.agents.back().leases;
      ++tx.tally().expired_leases;
      const Losses losses = ToLosses(row);
      if (losses.all < limits.all && losses.after_start < limits.after_start) continue;
      tx.Query("DELETE FROM leases WHERE id = $1", {row.Int("id")});
      const int index = row.SmallInt("device_index");
      const v1::Device& device =
          index < hello.devices_size() ? hello.devices(index) : v1::Device::default_instance();
      expiry.abandoned.push_back({.item = ToWorkItem(row),
                                  .losses = losses,
                                  .provenance = {hello.host(), device.uuid(), device.driver()}});
    }
    tx.Query("DELETE FROM agents WHERE id = $1", {agent.Text("id")});
    tx.Announce(Topic::kQueued);
    tx.Announce(Topic::kFleet);
  }
  return expiry;
}

}  // namespace tunefleet::server
