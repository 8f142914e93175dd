#include "server/scheduler/dispatch/matching.h"

#include <algorithm>
#include <map>
#include <set>

namespace tunefleet::server {
namespace {

struct FreeDevice {
  Session* session;
  int index;
  int taken;
  int slots;

  [[nodiscard]] const v1::Device& device() const { return session->hello.value().devices(index); }
};

// Devices that can run the same leases share a vacancy.
struct Openings {
  std::vector<Vacancy> vacancies;
  std::vector<std::vector<FreeDevice>> devices;
  std::set<const Session*> with_suspect;
};

Openings FindOpenings(const std::vector<Session*>& sessions) {
  Openings openings;
  std::map<std::pair<std::int64_t, Capabilities>, std::size_t> places;
  for (Session* session : sessions) {
    std::vector<int> taken(session->offers.size());
    for (const auto& [id, assignment] : session->assignments) {
      if (assignment.is_over()) continue;
      ++taken[assignment.device_index];
      if (assignment.suspect) openings.with_suspect.insert(session);
    }
    for (int index = 0; index < std::ssize(taken); ++index) {
      const v1::Device& device = session->hello.value().devices(index);
      if (!device.out_of_service().empty() || taken[index] >= device.slots()) continue;
      const DeviceOffer& offer = session->offers[index];
      const auto [place, is_new] =
          places.try_emplace({offer.target_id, offer.capabilities}, places.size());
      if (is_new) {
        openings.vacancies.push_back({.offer = offer});
        openings.devices.emplace_back();
      }
      openings.vacancies[place->second].slots += device.slots() - taken[index];
      openings.devices[place->second].push_back({session, index, taken[index], device.slots()});
    }
  }
  return openings;
}

FreeDevice* ChooseDevice(Openings& openings, const WaitingLease& lease) {
  FreeDevice* idlest = nullptr;
  for (FreeDevice& candidate : openings.devices[lease.vacancy]) {
    if (candidate.taken >= candidate.slots) continue;
    if (!lease.shunned_uuid.empty() && candidate.device().uuid() == lease.shunned_uuid) continue;
    if (IsSuspect(lease.losses) && openings.with_suspect.contains(candidate.session)) continue;
    if (idlest == nullptr || candidate.taken < idlest->taken) idlest = &candidate;
  }
  return idlest;
}

}  // namespace

std::vector<Match> FillFreeSlots(Transaction& tx, const std::vector<Session*>& sessions) {
  Openings openings = FindOpenings(sessions);
  std::vector<Grant> grants;
  std::map<std::int64_t, Match> planned;
  for (const WaitingLease& lease : LockWaitingLeases(tx, openings.vacancies)) {
    FreeDevice* device = planned.contains(lease.id) ? nullptr : ChooseDevice(openings, lease);
    if (device == nullptr) continue;
    ++device->taken;
    if (IsSuspect(lease.losses)) openings.with_suspect.insert(device->session);
    planned[lease.id] = {
        .session = device->session, .lease = {}, .suspect = IsSuspect(lease.losses)};
    grants.push_back(
        {.lease_id = lease.id, .stream = device->session->stream, .device_index = device->index});
  }

  std::map<std::int64_t, v1::Lease> granted = GrantLeases(tx, grants);
  std::vector<Match> matches;
  for (const Grant& grant : grants) {  // In the queue's order.
    const auto lease = granted.find(grant.lease_id);
    if (lease == granted.end()) continue;
    matches.push_back(std::move(planned.at(grant.lease_id)));
    matches.back().lease = std::move(lease->second);
  }
  return matches;
}

}  // namespace tunefleet::server
