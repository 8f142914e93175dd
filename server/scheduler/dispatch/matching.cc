#include "server/scheduler/dispatch/matching.h"

#include <algorithm>
#include <map>
#include <set>

namespace tunefleet::server {
namespace {

struct FreeDevice {
  AgentSession* session;
  int index;
  int taken;
  int slots;
  std::int64_t job_id;  // Of its latest lease.
};

struct FreeDevices {
  std::vector<FreeSlots> slots;                  // Of the devices that can run the same leases.
  std::vector<std::vector<FreeDevice>> devices;  // Those devices.
  std::map<std::int64_t, int> count_by_target;   // With the busy ones.
  std::set<const AgentSession*> with_suspect;
};

FreeDevices FindFreeDevices(const std::vector<AgentSession*>& sessions) {
  FreeDevices found;
  std::map<std::pair<std::int64_t, Capabilities>, std::size_t> places;
  for (AgentSession* session : sessions) {
    std::vector<int> taken(session->offers.size());
    for (const auto& [id, granted] : session->leases) {
      if (granted.is_over()) continue;
      ++taken[granted.device_index];
      if (granted.suspect) found.with_suspect.insert(session);
    }
    for (int index = 0; index < std::ssize(taken); ++index) {
      const v1::Device& device = session->hello.value().devices(index);
      const DeviceOffer& offer = session->offers[index];
      ++found.count_by_target[offer.target_id];
      if (!device.out_of_service().empty() || taken[index] >= device.slots()) continue;
      const auto [place, is_new] =
          places.try_emplace({offer.target_id, offer.capabilities}, places.size());
      if (is_new) {
        found.slots.push_back({.offer = offer});
        found.devices.emplace_back();
      }
      found.slots[place->second].slots += device.slots() - taken[index];
      found.devices[place->second].push_back(
          {session, index, taken[index], device.slots(), session->devices[index].job_id});
    }
  }
  return found;
}

using Picks = std::vector<std::pair<FreeDevice*, FairShare::Draft::Pick>>;

// A job for each free slot. The idlest devices go first, and those that stay with their job.
Picks PickJobs(std::vector<FreeDevice>& devices, FairShare::Draft& draft) {
  Picks picks;
  const int most_slots = std::ranges::max(devices, {}, &FreeDevice::slots).slots;
  for (int slot = 0; slot < most_slots; ++slot) {
    std::vector<FreeDevice*> changing;
    for (FreeDevice& device : devices) {
      if (slot < device.taken || slot >= device.slots) continue;
      if (auto pick = draft.Continue(device.job_id)) {
        picks.emplace_back(&device, *std::move(pick));
      } else {
        changing.push_back(&device);
      }
    }
    for (FreeDevice* device : changing) {
      auto pick = draft.Next();
      if (!pick) return picks;
      device->job_id = pick->charge.job.job_id;
      picks.emplace_back(device, *std::move(pick));
    }
  }
  return picks;
}

bool Suits(const FreeDevice& device, const WaitingLease& lease, const FreeDevices& free) {
  const AgentSession& session = *device.session;
  const std::string& uuid = session.hello.value().devices(device.index).uuid();
  return device.taken < device.slots && (uuid.empty() || uuid != lease.shunned_uuid) &&
         std::ranges::count(lease.shunned_agents, session.stream.agent_id) == 0 &&
         !(IsSuspect(lease.losses) && free.with_suspect.contains(&session));
}

// Shares out one kind of slots, and does so again for those whose leases turn out to be locked by
// another server or to suit no free device. Each round uses up some of the waiting leases.
std::map<std::int64_t, Match> PairUp(Transaction& tx, FreeDevices& free, std::size_t kind,
                                     const std::vector<WaitingJob>& jobs, FairShare& share) {
  const std::int64_t target_id = free.slots[kind].offer.target_id;
  std::vector<FreeDevice>& devices = free.devices[kind];
  std::vector<Draw> draws;
  draws.reserve(jobs.size());
  for (const WaitingJob& job : jobs) draws.push_back({.job_id = job.job_id});
  FairShare::Draft draft(share, jobs, free.count_by_target.at(target_id));
  std::map<std::int64_t, Match> matches;
  for (Picks picks; !(picks = PickJobs(devices, draft)).empty();) {
    for (const auto& [device, pick] : picks) ++draws[pick.index].count;
    auto drawn = LockWaitingLeases(tx, target_id, draws);
    for (auto [device, pick] : picks) {
      draws[pick.index].count = 0;
      if (drawn[pick.index].empty()) {
        draft.Withdraw(pick.index);
        continue;
      }
      const WaitingLease lease = std::move(drawn[pick.index].front());
      drawn[pick.index].pop_front();
      draws[pick.index].after_id = lease.id;
      const auto suits = [&](const FreeDevice& each) { return Suits(each, lease, free); };
      if (!suits(*device)) {
        const auto other = std::ranges::find_if(devices, suits);
        if (other == devices.end()) continue;
        device = &*other;
      }
      ++device->taken;
      if (IsSuspect(lease.losses)) free.with_suspect.insert(device->session);
      matches[lease.id] = {.session = device->session,
                           .granted = {.device_index = device->index,
                                       .suspect = IsSuspect(lease.losses),
                                       .charge = std::move(pick.charge)}};
    }
  }
  return matches;
}

}  // namespace

std::vector<Match> FillFreeSlots(Transaction& tx, const std::vector<AgentSession*>& sessions,
                                 FairShare& share) {
  FreeDevices free = FindFreeDevices(sessions);
  const std::vector<std::vector<WaitingJob>> jobs = ReadWaitingJobs(tx, free.slots);
  std::vector<Match> matches;
  for (std::size_t kind = 0; kind < jobs.size(); ++kind) {
    std::map<std::int64_t, Match> paired = PairUp(tx, free, kind, jobs[kind], share);
    std::vector<Grant> grants;
    grants.reserve(paired.size());
    for (const auto& [id, match] : paired) {
      grants.push_back({id, match.session->stream, match.granted.device_index});
    }
    for (auto& [id, lease] : GrantLeases(tx, grants)) {
      matches.emplace_back(std::move(paired.at(id))).lease = std::move(lease);
    }
  }
  return matches;
}

}  // namespace tunefleet::server
