#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "agent/worker/device_resources.h"
#include "agent/worker/loaded_config.h"
#include "agent/worker/protocol/worker.pb.h"

namespace tunefleet::agent {

// Answers requests to run configs, all on one device. When a config fails, a method throws and
// leaves in `reply` what it has so far.
class Timing {
 public:
  Timing(Device device, UsersCode& users_code)
      : device_(std::move(device)), users_code_(users_code) {}

  void RunTrial(const std::shared_ptr<const OpenJob>& job, const worker::Trial& trial,
                worker::Reply& reply);
  void RunTurns(const std::shared_ptr<const OpenJob>& job, const worker::Turns& turns,
                worker::Reply& reply);

 private:
  DeviceResources& ResourcesFor(const worker::ConfigSpec& spec);
  void DismissFinalists();

  // Throws if buffers were damaged in the turns since they were last checked.
  void CheckAfterSuspects(const OpenJob& job, worker::Reply& reply);

  Device device_;
  UsersCode& users_code_;
  std::optional<DeviceResources> resources_;
  std::chrono::steady_clock::time_point last_busy_;
  std::map<std::int32_t, LoadedConfig> finalists_;
  std::set<std::int32_t> suspects_;  // Those who had such turns.
};

}  // namespace tunefleet::agent
