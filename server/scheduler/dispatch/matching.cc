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

FreeDevice* ChooseDevice(Openings& openings, std::size_t vacancy, const WaitingLease& lease) {
  FreeDevice* idlest = nullptr;
  for (FreeDevice& candidate : openings.devices[vacancy]) {
    if (candidate.taken >= candidate.slots) continue;
    if (!lease.shunned_uuid.empty() && candidate.device().uuid() == lease.shunned_uuid) continue;
    if (std::ranges::count(lease.shunned_agents, candidate.session->stream.agent_id) > 0) continue;
    if (IsSuspect(lease.losses) && openings.with_suspect.contains(candidate.session)) continue;
    if (idlest == nullptr || candidate.taken < idlest->taken) idlest = &candidate;
  }
  return idlest;
}

// A lease, and the device that is to get it.
struct Pairing {
  std::int64_t lease_id;
  const FreeDevice* device;
  bool suspect;
  FairShare::Advance advance;
};

// Shares out the vacancy's slots, and does so again for those whose leases turn out to be locked
// by another server or to suit no free device. Each round uses up some of the claims.
std::vector<Pairing> PairUp(Transaction& tx, Openings& openings, std::size_t vacancy,
                            std::vector<Claim> claims, FairShare& share) {
  std::vector<Pairing> pairings;
  std::vector<Draw> draws;
  draws.reserve(claims.size());
  for (const Claim& claim : claims) draws.push_back({.job_id = claim.job_id});
  FairShare::Lineup lineup(share, std::move(claims));
  while (true) {
    std::vector<std::pair<std::size_t, FairShare::Advance>> picks;
    while (std::ssize(pairings) + std::ssize(picks) < openings.vacancies[vacancy].slots) {
      auto pick = lineup.Pick();
      if (!pick) break;
      ++draws[pick->first].count;
      picks.push_back(*std::move(pick));
    }
    if (picks.empty()) return pairings;

    auto drawn = LockWaitingLeases(tx, openings.vacancies[vacancy].offer.target_id, draws);
    for (auto& [index, advance] : picks) {
      draws[index].count = 0;
      if (drawn[index].empty()) {
        lineup.Withdraw(index);
        share.Refund(advance);
        continue;
      }
      const WaitingLease lease = std::move(drawn[index].front());
      drawn[index].pop_front();
      draws[index].after_id = lease.id;
      FreeDevice* device = ChooseDevice(openings, vacancy, lease);
      if (device == nullptr) {
        share.Refund(advance);
        continue;
      }
      ++device->taken;
      if (IsSuspect(lease.losses)) openings.with_suspect.insert(device->session);
      pairings.push_back({lease.id, device, IsSuspect(lease.losses), std::move(advance)});
    }
  }
}

}  // namespace

std::vector<Match> FillFreeSlots(Transaction& tx, const std::vector<Session*>& sessions,
                                 FairShare& share) {
  Openings openings = FindOpenings(sessions);
  std::vector<std::vector<Claim>> claims = ReadClaims(tx, openings.vacancies);
  std::vector<Match> matches;
  for (std::size_t vacancy = 0; vacancy < claims.size(); ++vacancy) {
    std::vector<Pairing> pairings =
        PairUp(tx, openings, vacancy, std::move(claims[vacancy]), share);
    std::vector<Grant> grants;
    grants.reserve(pairings.size());
    for (const Pairing& pairing : pairings) {
      grants.push_back({.lease_id = pairing.lease_id,
                        .stream = pairing.device->session->stream,
                        .device_index = pairing.device->index});
    }
    std::map<std::int64_t, v1::Lease> granted = GrantLeases(tx, grants);
    for (Pairing& pairing : pairings) {
      const auto lease = granted.find(pairing.lease_id);
      if (lease == granted.end()) {
        share.Refund(pairing.advance);
        continue;
      }
      matches.push_back({.session = pairing.device->session,
                         .lease = std::move(lease->second),
                         .suspect = pairing.suspect,
                         .advance = std::move(pairing.advance)});
    }
  }
  return matches;
}

}  // namespace tunefleet::server
