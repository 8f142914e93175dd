#include "server/scheduler/dispatch/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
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

Assignment* FindAssignment(Session& session, const v1::LeaseId& id) {
  const auto found = session.assignments.find(id.id());
  const bool is_current = found != session.assignments.end() && found->second.epoch == id.epoch();
  return is_current ? &found->second : nullptr;
}

void HearReport(Session& session, v1::Report report) {
  Assignment* assignment = FindAssignment(session, report.lease());
  if (assignment == nullptr) {
    session.Acknowledge(report.lease().id(), report.lease().epoch());
  } else if (!assignment->is_over()) {
    assignment->report = std::move(report);
    const auto now = std::chrono::steady_clock::now();
    const auto last = std::exchange(session.last_reports[assignment->device_index], now);
    assignment->device_time = now - std::max(last, assignment->grant_time);
  }
}

void HearDeviceChange(Session& session, const v1::DeviceChange& change) {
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

void Session::Hear(v1::WorkRequest request) {
  if (request.has_hello() == hello.has_value()) {
    throw BadInput("a stream starts with a Hello, and has only one");
  }
  if (request.has_hello()) {
    CheckHello(request.hello());
    hello = std::move(*request.mutable_hello());
    stream.agent_id = hello->agent_id();
  } else if (!admitted) {
    early.push_back(std::move(request));
  } else if (request.has_report()) {
    HearReport(*this, std::move(*request.mutable_report()));
  } else if (request.has_started()) {
    if (Assignment* assignment = FindAssignment(*this, request.started()))
      assignment->started = true;
  } else if (request.has_release()) {
    Assignment* assignment = FindAssignment(*this, request.release());
    if (assignment != nullptr && !assignment->is_over()) assignment->released = true;
  } else if (request.has_device_change()) {
    HearDeviceChange(*this, request.device_change());
  } else if (request.has_goodbye()) {
    said_goodbye = true;
  }
}

void Session::Admit(Database& database, const std::string& server_id,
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
    assignments.clear();
    std::vector<Holding> forgotten;
    for (const auto& [holding, device_index, losses] : ReadHeldLeases(tx, {stream.agent_id})) {
      if (claimed.contains({holding.id, holding.epoch}) && device_index < std::ssize(offers)) {
        assignments[holding.id] = {
            .epoch = holding.epoch, .device_index = device_index, .suspect = IsSuspect(losses)};
      } else {
        forgotten.push_back(holding);
      }
    }
    ReleaseLeases(tx, forgotten);
  });
  hello = std::move(description);
  admitted = true;

  *unsent.emplace_back().mutable_welcome()->mutable_lease_duration() = ToProto(lease_duration);
  for (const auto& [id, epoch] : claimed) {
    if (FindAssignment(*this, MakeLeaseId(id, epoch)) == nullptr) Revoke(id, epoch);
  }
  Flush();
  for (v1::WorkRequest& request : std::exchange(early, {})) Hear(std::move(request));
}

LogFields Session::FieldsForLog() const {
  return {.agent = stream.agent_id, .host = hello ? hello->host() : std::string_view()};
}

Holding Session::HoldingOf(std::int64_t lease_id) const {
  return {.id = lease_id, .epoch = assignments.at(lease_id).epoch, .agent_id = stream.agent_id};
}

Provenance Session::ProvenanceOf(const Assignment& assignment) const {
  const v1::Device& device = hello.value().devices(assignment.device_index);
  return {.host = hello->host(), .device_uuid = device.uuid(), .driver = device.driver()};
}

void Session::Acknowledge(std::int64_t lease_id, std::int64_t epoch) {
  *unsent.emplace_back().mutable_acknowledge() = MakeLeaseId(lease_id, epoch);
}

void Session::Revoke(std::int64_t lease_id, std::int64_t epoch) {
  *unsent.emplace_back().mutable_revoke() = MakeLeaseId(lease_id, epoch);
}

void Session::Flush() {
  if (!unsent.empty()) link->Send(std::exchange(unsent, {}));
}

}  // namespace tunefleet::server
