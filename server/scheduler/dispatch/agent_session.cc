#include "server/scheduler/dispatch/agent_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/job/check_version.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "server/scheduler/targets/capabilities.h"
#include "server/store/problems.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kMostHelloBytes = 1 << 20;
constexpr std::size_t kMostHelloNameBytes = 512;
constexpr int kMostSlots = 1024;
constexpr int kLossesBeforeSuspicion = 3;

void RequireHelloName(const std::string& name, std::string_view what) {
  if (!name.empty() && name.size() <= kMostHelloNameBytes && IsCleanText(name)) return;
  throw BadInput(fmt::format("{} must be 1 to {} bytes of text", what, kMostHelloNameBytes));
}

void CheckHello(const v1::Hello& hello) {
  if (hello.ByteSizeLong() > kMostHelloBytes) throw BadInput("the Hello is larger than 1 MiB");
  RequireHelloName(hello.agent_id(), "Hello.agent_id");
  RequireHelloName(hello.host(), "Hello.host");
  if (!hello.version().empty() && hello.check_version() < kCheckVersion) {
    throw BadInput("this agent could call a wrong config verified; upgrade it");
  }
  for (const v1::Device& device : hello.devices()) {
    RequireHelloName(device.target().device(), "a device's name");
    RequireHelloName(device.target().toolkit(), "a device's toolkit");
    if (!IsCleanText(device.uuid())) throw BadInput("a device's uuid must be text");
    if (device.slots() < 0 || device.slots() > kMostSlots) {
      throw BadInput(fmt::format("a device has 0 to {} slots", kMostSlots));
    }
    static_cast<void>(FromProto(device.target().limits()));
  }
}

v1::LeaseId MakeLeaseId(std::int64_t id, std::int64_t epoch) {
  v1::LeaseId lease;
  lease.set_id(id);
  lease.set_epoch(epoch);
  return lease;
}

GrantedLease* FindLease(AgentSession& session, const v1::LeaseId& id) {
  const auto found = session.leases.find(id.id());
  const bool is_current = found != session.leases.end() && found->second.epoch == id.epoch();
  return is_current ? &found->second : nullptr;
}

void HearReport(AgentSession& session, v1::Report report) {
  GrantedLease* granted = FindLease(session, report.lease());
  if (granted == nullptr) {
    session.Acknowledge(report.lease().id(), report.lease().epoch());
  } else if (!granted->is_over()) {
    granted->report = std::move(report);
    const Instant now = session.last_heard;
    const Instant last = std::exchange(session.devices[granted->device_index].last_report, now);
    granted->device_time = now - std::max(last, granted->grant_time);
  }
}

void HearDeviceChange(AgentSession& session, const v1::DeviceChange& change) {
  v1::Hello& hello = session.hello.value();
  if (change.device() < 0 || change.device() >= hello.devices_size()) {
    throw BadInput(fmt::format("the agent has no device {}", change.device()));
  }
  hello.mutable_devices(change.device())
      ->set_out_of_service(CleanText(change.out_of_service(), 4 * kMostHelloNameBytes));
  session.devices_changed = true;
}

}  // namespace

bool IsSuspect(const Losses& losses) {
  return losses.after_start > 0 || losses.all >= kLossesBeforeSuspicion;
}

void AgentSession::Hear(v1::WorkRequest request) {
  if (request.has_hello() == hello.has_value()) {
    throw BadInput("a stream starts with a Hello, and has only one");
  }
  if (request.has_hello()) {
    CheckHello(request.hello());
    hello = std::move(*request.mutable_hello());
    stream.agent_id = hello->agent_id();
  } else if (!registered) {
    early.push_back(std::move(request));
  } else if (request.has_report()) {
    HearReport(*this, std::move(*request.mutable_report()));
  } else if (request.has_started()) {
    if (GrantedLease* granted = FindLease(*this, request.started())) granted->started = true;
  } else if (request.has_release()) {
    GrantedLease* granted = FindLease(*this, request.release());
    if (granted != nullptr && !granted->is_over()) granted->released = true;
  } else if (request.has_device_change()) {
    HearDeviceChange(*this, request.device_change());
  } else if (request.has_goodbye()) {
    said_goodbye = true;
  }
}

void AgentSession::Register(Database& database, const std::string& server_id,
                            std::chrono::nanoseconds lease_duration) {
  std::set<std::pair<std::int64_t, std::int64_t>> claimed;
  for (const v1::LeaseId& id : hello.value().held()) claimed.emplace(id.id(), id.epoch());
  v1::Hello description = *hello;
  description.clear_held();

  database.Transact([&](Transaction& tx) {
    AddAgent(tx, stream, server_id, lease_duration);
    offers.clear();
    for (const v1::Device& device : description.devices()) {
      offers.push_back({.target_id = SaveTarget(tx, device.target(), /*authoritative=*/true),
                        .capabilities = CapabilitiesOf(device, description)});
    }
    DescribeAgent(tx, stream, description, offers);
    leases.clear();
    std::vector<LeaseHolder> forgotten;
    for (const auto& [holder, device_index, losses] : ReadHeldLeases(tx, {stream.agent_id})) {
      if (claimed.contains({holder.id, holder.epoch}) && device_index < std::ssize(offers)) {
        leases[holder.id] = {
            .epoch = holder.epoch, .device_index = device_index, .suspect = IsSuspect(losses)};
      } else {
        forgotten.push_back(holder);
      }
    }
    ReleaseLeases(tx, forgotten);
  });
  hello = std::move(description);
  registered = true;

  *unsent.emplace_back().mutable_welcome()->mutable_lease_duration() = ToProto(lease_duration);
  for (const auto& [id, epoch] : claimed) {
    if (FindLease(*this, MakeLeaseId(id, epoch)) == nullptr) Revoke(id, epoch);
  }
  Flush();
  for (v1::WorkRequest& request : std::exchange(early, {})) Hear(std::move(request));
}

LogFields AgentSession::FieldsForLog() const {
  return {.agent = stream.agent_id, .host = hello ? hello->host() : std::string_view()};
}

LeaseHolder AgentSession::HolderOf(std::int64_t lease_id) const {
  return {.id = lease_id, .epoch = leases.at(lease_id).epoch, .agent_id = stream.agent_id};
}

Provenance AgentSession::ProvenanceOf(const GrantedLease& granted) const {
  const v1::Device& device = hello.value().devices(granted.device_index);
  return {.host = hello->host(), .device_uuid = device.uuid(), .driver = device.driver()};
}

void AgentSession::Acknowledge(std::int64_t lease_id, std::int64_t epoch) {
  *unsent.emplace_back().mutable_acknowledge() = MakeLeaseId(lease_id, epoch);
}

void AgentSession::Revoke(std::int64_t lease_id, std::int64_t epoch) {
  *unsent.emplace_back().mutable_revoke() = MakeLeaseId(lease_id, epoch);
}

void AgentSession::Flush() {
  if (!unsent.empty()) link->Send(std::exchange(unsent, {}));
}

}  // namespace tunefleet::server
