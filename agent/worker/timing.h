#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "agent/worker/entrant.h"
#include "agent/worker/protocol/worker.pb.h"
#include "agent/worker/rig.h"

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
  Rig& RigFor(const worker::Entrant& entrant);
  void DismissFinalists();

  // Throws if buffers were damaged in the turns since they were last checked.
  void CheckAfterSuspects(const OpenJob& job, worker::Reply& reply);

  Device device_;
  UsersCode& users_code_;
  std::optional<Rig> rig_;
  std::chrono::steady_clock::time_point last_busy_;
  std::map<std::int32_t, Entrant> finalists_;
  std::set<std::int32_t> suspects_;  // Those who had such turns.
};

}  // namespace tunefleet::agent
