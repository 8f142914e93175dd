#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "platform/logging/log_scope.h"
#include "server/scheduler/dispatch/agent_link.h"
#include "server/scheduler/dispatch/fair_share.h"
#include "server/store/leases.h"
#include "server/store/trials.h"

namespace tunefleet::server {

// A lease that the agent has, as far as this server knows.
struct GrantedLease {
  std::int64_t epoch = 0;
  int device_index = 0;
  // It may have brought an earlier agent down. An agent has one such at a time, so that the blame
  // falls on the right one.
  bool suspect = false;
  bool started = false;
  bool released = false;
  std::optional<v1::Report> report{};
  std::optional<FairShare::Charge> charge{};  // Unless it was granted on an earlier stream.
  Instant grant_time{};
  // Once it is reported: for how long it was what its device was working towards.
  std::chrono::nanoseconds device_time{};

  // Its slot is free once what the agent has said about it is committed.
  [[nodiscard]] bool is_over() const { return released || report.has_value(); }
};

[[nodiscard]] bool IsSuspect(const Losses& losses);

struct DeviceHistory {
  std::int64_t job_id = 0;  // Of its latest lease.
  Instant last_report{};
};

// One agent's stream, and what it has said that is not yet in the database. Not thread-safe.
struct AgentSession {
  // Throws Error for a message that breaks the protocol.
  void Hear(v1::WorkRequest request);

  // Enters the agent in the database, takes over the leases that it still has, and welcomes it.
  void Register(Database& database, const std::string& server_id,
                std::chrono::nanoseconds lease_duration);

  // For as long as this session stays as it is.
  [[nodiscard]] LogFields FieldsForLog() const;

  [[nodiscard]] LeaseHolder HolderOf(std::int64_t lease_id) const;
  [[nodiscard]] Provenance ProvenanceOf(const GrantedLease& granted) const;

  // These add to `unsent`.
  void Acknowledge(std::int64_t lease_id, std::int64_t epoch);
  void Revoke(std::int64_t lease_id, std::int64_t epoch);
  void Flush();

  std::shared_ptr<AgentLink> link;
  std::vector<v1::WorkResponse> unsent{};
  Instant last_heard{};
  std::optional<v1::Hello> hello{};
  AgentStream stream{};
  bool registered = false;
  std::vector<v1::WorkRequest> early{};  // What came between its Hello and its registration.

  std::vector<DeviceOffer> offers{};  // One for each of hello->devices.
  std::map<std::int64_t, GrantedLease> leases{};
  std::map<int, DeviceHistory> devices{};  // By index.
  std::set<std::int64_t> jobs{};  // Of which it has had leases, until it is told of their end.
  bool devices_changed = false;
  bool said_goodbye = false;
  bool broken = false;
};

}  // namespace tunefleet::server
