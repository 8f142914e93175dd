#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "server/store/problems.h"
#include "tunefleet/v1/agent_service.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

// Which servers and agents are there. All times are the database's.
namespace tunefleet::server {

// Says that the server is alive for so much longer. Its jobs and agents count as its own till then.
void RenewServer(Transaction& tx, const std::string& server_id, std::chrono::nanoseconds duration);
void RemoveServer(Transaction& tx, const std::string& server_id);

// The RecentHoldUp of any server. RenewServer tells the others of it.
[[nodiscard]] std::string ReadHoldUp(Transaction& tx);

// One stream of one agent. Once the agent has opened another, calls about this one do nothing.
struct AgentStream {
  std::string agent_id;
  std::string stream;
};

// What a device can be asked to do, as words that leases name as their needs. Sorted.
using Capabilities = std::vector<std::string>;

struct DeviceOffer {
  std::int64_t target_id = 0;
  Capabilities capabilities;
};

// Makes `stream` the agent's current one. It has no devices until they are described.
void AddAgent(Transaction& tx, const AgentStream& stream, const std::string& server_id,
              std::chrono::nanoseconds duration);

// `offers` has an entry for each of hello.devices.
void DescribeAgent(Transaction& tx, const AgentStream& stream, const v1::Hello& hello,
                   const std::vector<DeviceOffer>& offers);

// Lets each agent keep its leases for its duration from now, and keeps it from changing streams
// during this transaction. Returns the streams that are still current.
[[nodiscard]] std::set<std::string> RenewAgents(
    Transaction& tx, const std::vector<AgentStream>& streams,
    const std::vector<std::chrono::nanoseconds>& durations);

// The stream has broken. The agent keeps its leases for at most `grace`, in which it may return.
void DisconnectAgent(Transaction& tx, const AgentStream& stream, std::chrono::nanoseconds grace);

// The agent has gone for good. Its leases go back to the queue, with no blame.
void RemoveAgent(Transaction& tx, const AgentStream& stream);

// Connected devices in service that are all alike.
struct DeviceGroup {
  std::int64_t target_id = 0;
  std::string driver;
  Capabilities capabilities;
  std::int64_t slots = 0;

  friend bool operator==(const DeviceGroup&, const DeviceGroup&) = default;
};

// In their agents' order of preference. The caller's own server counts as alive.
[[nodiscard]] std::vector<DeviceGroup> ReadFleet(Transaction& tx, const std::string& server_id);

[[nodiscard]] v1::ListAgentsResponse ListAgents(Transaction& tx, const std::string& server_id,
                                                const v1::ListAgentsRequest& request);

}  // namespace tunefleet::server
