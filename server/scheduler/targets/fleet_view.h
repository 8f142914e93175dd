#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/store/fleet.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet::server {

// The devices that can run some job on one target.
struct Capacity {
  std::int64_t slots = 0;
  std::vector<std::string> drivers;  // Sorted.
};

// The devices that were connected and in service at one moment.
struct FleetView {
  [[nodiscard]] static FleetView Read(Transaction& tx, const std::string& server_id);

  [[nodiscard]] Capacity CapacityFor(std::int64_t target_id, const Capabilities& needs) const;

  std::vector<DeviceGroup> groups;             // In order of preference.
  std::map<std::int64_t, v1::Target> targets;  // Those of `groups`, by id.
};

// "NVIDIA A100 with nvrtc 13.0".
[[nodiscard]] std::string DescribeTarget(const v1::Target& target);

}  // namespace tunefleet::server
