#include "server/scheduler/targets/fleet_view.h"

#include <set>

#include "server/scheduler/targets/capabilities.h"
#include "server/store/problems.h"

namespace tunefleet::server {

FleetView FleetView::Read(Transaction& tx, const std::string& server_id) {
  FleetView fleet{.groups = ReadFleet(tx, server_id), .targets = {}};
  for (const DeviceGroup& group : fleet.groups) {
    if (fleet.targets.contains(group.target_id)) continue;
    fleet.targets[group.target_id] = ReadTarget(tx, group.target_id);
  }
  return fleet;
}

Capacity FleetView::CapacityFor(std::int64_t target_id, const Capabilities& needs) const {
  std::int64_t slots = 0;
  std::set<std::string> drivers;
  for (const DeviceGroup& group : groups) {
    if (group.target_id != target_id || !Covers(group.capabilities, needs)) continue;
    slots += group.slots;
    drivers.insert(group.driver);
  }
  return {.slots = slots, .drivers = {drivers.begin(), drivers.end()}};
}

std::string DescribeTarget(const v1::Target& target) {
  return target.device() + " with " + target.toolkit();
}

}  // namespace tunefleet::server
