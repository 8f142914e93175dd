#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/store/fleet.h"
#include "server/store/trials.h"
#include "tunefleet/v1/lease.pb.h"

// The queue. A lease's row lasts from when its work is planned until its report is committed.
namespace tunefleet::server {

// Stands for a search's final among its ordinals.
inline constexpr std::int64_t kFinalOrdinal = -1;
// And this for its input checks, of which there may be several.
inline constexpr std::int64_t kInputCheckOrdinal = -2;

// Work, and where its report goes.
struct WorkItem {
  v1::Lease lease;
  // For a trial, one for each of the lease's workloads, which may belong to several searches. Other
  // work has one.
  std::vector<TrialSlot> slots{};
  std::optional<std::int64_t> final_id{};
  // For a trial, these too have an entry for each workload. A final has its problems.
  std::vector<std::int64_t> problem_ids{};
  std::vector<std::string> setup_keys{};
  std::vector<std::string> baseline_keys{};
};

void QueueWork(Transaction& tx, const std::vector<WorkItem>& items, std::int64_t target_id,
               const Capabilities& needs, int priority);

// Takes away the leases that are for none but these searches, wherever they are.
void WithdrawLeases(Transaction& tx, const std::vector<std::int64_t>& search_ids,
                    std::int64_t job_id);

// By ordinal.
[[nodiscard]] std::map<std::int64_t, v1::Lease> ReadQueuedWork(Transaction& tx,
                                                               std::int64_t search_id,
                                                               std::int64_t job_id);

// A search's part of the queue.
struct QueuedWork {
  std::vector<std::int64_t> ordinals;  // In order.
  bool is_with_agents = false;         // Some of it is given out.
  std::int64_t unfit_slots = 0;        // Those of agents that fail at the search.
};

// For each of a job's searches that has any.
using Outstanding = std::map<std::int64_t, QueuedWork>;
[[nodiscard]] Outstanding ReadOutstanding(Transaction& tx, std::int64_t job_id);

// 0 if the queue is empty.
[[nodiscard]] std::int64_t ReadLatestLeaseId(Transaction& tx);

// Clears away the rows of finished leases. Autovacuum comes only once a minute, and by then they
// slow a busy queue down.
void VacuumLeases(Database& database);

// What became of a lease's earlier agents.
struct Losses {
  int all = 0;
  int after_start = 0;
};

struct FreeSlots {
  DeviceOffer offer;
  std::int64_t slots = 0;
};

// A job that has leases waiting for free slots.
struct WaitingJob {
  std::int64_t job_id = 0;
  std::int64_t target_id = 0;
  std::string submitter;
  int priority = 0;
  std::int64_t waiting = 0;  // Counted only to a few more than there are slots.
};

// For each kind of slots, the jobs that can use them.
[[nodiscard]] std::vector<std::vector<WaitingJob>> ReadWaitingJobs(
    Transaction& tx, const std::vector<FreeSlots>& free_slots);

// The next `count` of a job's waiting leases whose ids are above `after_id`.
struct Draw {
  std::int64_t job_id = 0;
  std::int64_t after_id = 0;
  std::int64_t count = 0;
};

struct WaitingLease {
  std::int64_t id = 0;
  Losses losses;
  std::string shunned_uuid;                 // A device that has just failed at it, if any.
  std::vector<std::string> shunned_agents;  // Those that have left it to others.
};

// Locks the leases of each draw and returns them in order, skipping those that others have locked.
[[nodiscard]] std::vector<std::deque<WaitingLease>> LockWaitingLeases(
    Transaction& tx, std::int64_t target_id, const std::vector<Draw>& draws);

struct Grant {
  std::int64_t lease_id = 0;
  AgentStream stream;
  int device_index = 0;
};

// The leases as they are to be sent, by id. A grant to a stream that is not current is left out.
[[nodiscard]] std::map<std::int64_t, v1::Lease> GrantLeases(Transaction& tx,
                                                            const std::vector<Grant>& grants);

// Names a lease as one agent holds it. Calls leave out those that are no longer so held.
struct LeaseHolder {
  std::int64_t id = 0;
  std::int64_t epoch = 0;
  std::string agent_id;
};

struct HeldLease {
  LeaseHolder holder;
  int device_index = 0;
  Losses losses;
};

[[nodiscard]] std::vector<HeldLease> ReadHeldLeases(Transaction& tx,
                                                    const std::vector<std::string>& agent_ids);

void MarkStarted(Transaction& tx, const std::vector<LeaseHolder>& holders);

// Back to the queue, with no blame.
void ReleaseLeases(Transaction& tx, const std::vector<LeaseHolder>& holders);

// Gives the agent no more leases of the searches that have these of the lease's workloads, as long
// as there is another. Does nothing and returns false while they have no baseline, since then no
// agent is known to do better.
bool MarkUnfit(Transaction& tx, const LeaseHolder& holder, const std::vector<int>& workloads);

struct Handover {
  std::optional<int>
      attempts{};  // How often the lease may be given out. Unset: this is not counted.
  std::optional<std::chrono::nanoseconds> patience{};  // After which any agent may have it again.
};

// Back to the queue, for an agent that has not had the lease. False if there is none, or the lease
// has had its attempts.
bool PassLeaseOn(Transaction& tx, const LeaseHolder& holder, const Handover& handover);

// True if a connected agent could run the lease, and has not had it.
[[nodiscard]] bool HasUntriedAgent(Transaction& tx, const LeaseHolder& holder);

struct Retry {
  int attempts = 0;
  std::string device_uuid;  // The device that failed may not take the lease during the pause.
  std::chrono::nanoseconds pause{};
};

// Back to the queue for any agent, unless it has had its attempts.
void RetryLease(Transaction& tx, const LeaseHolder& holder, const Retry& retry);

// Removes leases from the queue and returns them by id, with their epochs.
// The caller stores their reports.
[[nodiscard]] std::map<std::int64_t, WorkItem> TakeLeases(Transaction& tx,
                                                          const std::vector<LeaseHolder>& holders);

struct AbandonedLease {
  WorkItem item;
  Losses losses;
  Provenance provenance;  // Of its last agent.
};

struct ExpiredAgent {
  std::string id;
  std::string host;
  int leases = 0;
};

struct Expiry {
  std::vector<ExpiredAgent> agents;
  std::vector<AbandonedLease> abandoned;
};

// Forgets the agents whose time is up and puts their leases back in the queue, except those that
// have now reached either of `limits`. Those it removes and returns, for the caller to report on.
[[nodiscard]] Expiry ExpireAgents(Transaction& tx, const Losses& limits);

}  // namespace tunefleet::server
