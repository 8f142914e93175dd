#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "platform/logging/log_scope.h"
#include "server/scheduler/dispatch/agent_link.h"
#include "server/scheduler/dispatch/fair_share.h"
#include "server/store/leases.h"
#include "server/store/trials.h"

namespace tunefleet::server {

// A lease that the agent has, as far as this server knows.
struct Assignment {
  std::int64_t epoch = 0;
  int device_index = 0;
  // It may have brought an earlier agent down. An agent has one such at a time, so that the blame
  // falls on the right one.
  bool suspect = false;
  bool started = false;
  bool released = false;
  std::optional<v1::Report> report{};
  std::optional<FairShare::Advance> advance{};  // Unless it was granted on an earlier stream.
  std::chrono::steady_clock::time_point grant_time = std::chrono::steady_clock::now();
  // Once it is reported: for how long it was what its device was working towards.
  std::chrono::nanoseconds device_time{};

  // Its slot is free once what the agent has said about it is committed.
  [[nodiscard]] bool is_over() const { return released || report.has_value(); }
};

[[nodiscard]] bool IsSuspect(const Losses& losses);

// One agent's stream, and what it has said that is not yet in the database. Not thread-safe.
struct Session {
  // Throws Error for a message that breaks the protocol.
  void Hear(v1::WorkRequest request);

  // Enters the agent in the database, takes over the leases that it still has, and welcomes it.
  void Admit(Database& database, const std::string& server_id,
             std::chrono::nanoseconds lease_duration);

  // For as long as this session stays as it is.
  [[nodiscard]] LogFields FieldsForLog() const;

  [[nodiscard]] Holding HoldingOf(std::int64_t lease_id) const;
  [[nodiscard]] Provenance ProvenanceOf(const Assignment& assignment) const;

  // These add to `unsent`.
  void Acknowledge(std::int64_t lease_id, std::int64_t epoch);
  void Revoke(std::int64_t lease_id, std::int64_t epoch);
  void Flush();

  std::shared_ptr<AgentLink> link;
  std::vector<v1::WorkResponse> unsent{};
  std::chrono::steady_clock::time_point last_heard{};
  std::optional<v1::Hello> hello{};
  AgentStream stream{};
  bool admitted = false;
  std::vector<v1::WorkRequest> early{};  // What came between its Hello and its admission.

  std::vector<DeviceOffer> offers{};  // One for each of hello->devices.
  std::map<std::int64_t, Assignment> assignments{};
  std::map<int, std::chrono::steady_clock::time_point> last_reports{};  // By device.
  bool devices_changed = false;
  bool said_goodbye = false;
  bool broken = false;
};

}  // namespace tunefleet::server
