#include "server/store/fleet.h"

#include "core/wire/durations.h"
#include "server/store/codec.h"

namespace tunefleet::server {
namespace {

// For a query on `agents a` whose $1 is the caller's server.
const char* const kAgentIsConnected =
    " (a.server_id = $1 OR a.server_id IN (SELECT id FROM servers WHERE expire_time > now())) ";

}  // namespace

void RenewServer(Transaction& tx, const std::string& server_id, std::chrono::nanoseconds duration) {
  tx.Query(
      "WITH swept AS (DELETE FROM servers WHERE id <> $1 AND expire_time < now() - interval '1 h')"
      " INSERT INTO servers (id, expire_time, hold_up) VALUES ($1, now() + $2::interval, $3)"
      " ON CONFLICT (id) DO UPDATE SET expire_time = excluded.expire_time, hold_up = $3",
      {server_id, duration, RecentHoldUp()});
}

std::string ReadHoldUp(Transaction& tx) {
  if (std::string own = RecentHoldUp(); !own.empty()) return own;
  const std::optional<Row> row = tx.QueryRow(
      "SELECT hold_up FROM servers WHERE hold_up <> '' AND expire_time > now() LIMIT 1");
  return row ? row->Text("hold_up") : "";
}

void RemoveServer(Transaction& tx, const std::string& server_id) {
  tx.Query("DELETE FROM servers WHERE id = $1", {server_id});
  tx.Announce(Topic::kFleet);
}

void AddAgent(Transaction& tx, const AgentStream& stream, const std::string& server_id,
              std::chrono::nanoseconds duration) {
  tx.Query(
      "INSERT INTO agents (id, stream, server_id, hello, expire_time)"
      " VALUES ($1, $2, $3, '', now() + $4::interval) ON CONFLICT (id) DO UPDATE"
      " SET stream = excluded.stream, server_id = excluded.server_id, connect_time = now(),"
      "  expire_time = excluded.expire_time",
      {stream.agent_id, stream.stream, server_id, duration});
}

void DescribeAgent(Transaction& tx, const AgentStream& stream, const v1::Hello& hello,
                   const std::vector<DeviceOffer>& offers) {
  if (!tx.QueryRow("UPDATE agents SET hello = $3 WHERE id = $1 AND stream = $2 RETURNING id",
                   {stream.agent_id, stream.stream, Stored(hello)})) {
    return;
  }
  tx.Query("DELETE FROM agent_devices WHERE agent_id = $1", {stream.agent_id});
  std::vector<Params> rows;
  for (int index = 0; index < hello.devices_size(); ++index) {
    const v1::Device& device = hello.devices(index);
    if (!device.out_of_service().empty()) continue;
    rows.push_back({stream.agent_id, index, offers[index].target_id, device.driver(),
                    offers[index].capabilities, device.slots()});
  }
  tx.Insert("agent_devices (agent_id, device_index, target_id, driver, capabilities, slots)",
            std::move(rows));
  tx.Announce(Topic::kFleet);
}

std::set<std::string> RenewAgents(Transaction& tx, const std::vector<AgentStream>& streams,
                                  const std::vector<std::chrono::nanoseconds>& durations) {
  std::vector<std::string> ids;
  std::vector<std::string> names;
  for (const AgentStream& stream : streams) {
    ids.push_back(stream.agent_id);
    names.push_back(stream.stream);
  }
  std::set<std::string> current;
  for (const Row& row : tx.Query(
           "UPDATE agents a SET expire_time = now() + heard.duration"
           " FROM unnest($1::text[], $2::text[], $3::interval[]) AS heard(id, stream, duration)"
           " WHERE a.id = heard.id AND a.stream = heard.stream RETURNING a.stream",
           {ids, names, durations})) {
    current.insert(row.Text("stream"));
  }
  return current;
}

void DisconnectAgent(Transaction& tx, const AgentStream& stream, std::chrono::nanoseconds grace) {
  tx.Query(
      "UPDATE agents SET server_id = NULL, expire_time = least(expire_time, now() + $3::interval)"
      " WHERE id = $1 AND stream = $2",
      {stream.agent_id, stream.stream, grace});
  tx.Announce(Topic::kFleet);
}

void RemoveAgent(Transaction& tx, const AgentStream& stream) {
  if (!tx.QueryRow("SELECT FROM agents WHERE id = $1 AND stream = $2 FOR UPDATE",
                   {stream.agent_id, stream.stream})) {
    return;
  }
  tx.Query("UPDATE leases SET agent_id = NULL WHERE agent_id = $1", {stream.agent_id});
  tx.Query("DELETE FROM agents WHERE id = $1", {stream.agent_id});
  tx.Announce(Topic::kFleet);
  tx.Announce(Topic::kQueued);
}

std::vector<DeviceGroup> ReadFleet(Transaction& tx, const std::string& server_id) {
  std::vector<DeviceGroup> fleet;
  for (const Row& row :
       tx.Query(std::string("SELECT target_id, driver, capabilities, sum(slots) AS slots"
                            " FROM agent_devices JOIN agents a ON a.id = agent_id WHERE") +
                    kAgentIsConnected +
                    "GROUP BY target_id, driver, capabilities"
                    " ORDER BY min(device_index), target_id, driver, capabilities",
                {server_id})) {
    fleet.push_back({.target_id = row.Int("target_id"),
                     .driver = row.Text("driver"),
                     .capabilities = row.Texts("capabilities"),
                     .slots = row.Int("slots")});
  }
  return fleet;
}

v1::ListAgentsResponse ListAgents(Transaction& tx, const std::string& server_id,
                                  const v1::ListAgentsRequest& request) {
  const int size = PageSize(request.page_size(), 200);
  v1::ListAgentsResponse page;
  for (const Row& row :
       tx.Query(std::string("SELECT id, hello, connect_time,"
                            " (SELECT count(*) FROM leases WHERE agent_id = a.id) AS leases"
                            " FROM agents a WHERE") +
                    kAgentIsConnected + "AND id > $2 ORDER BY id LIMIT $3",
                {server_id, request.page_token(), size + 1})) {
    if (page.agents_size() == size) {
      page.set_next_page_token(page.agents().rbegin()->id());
      break;
    }
    const auto hello = MessageIn<v1::Hello>(row, "hello");
    v1::AgentStatus& agent = *page.add_agents();
    agent.set_id(row.Text("id"));
    agent.set_host(hello.host());
    agent.set_version(hello.version());
    *agent.mutable_devices() = hello.devices();
    *agent.mutable_allow() = hello.allow();
    agent.set_leases(row.SmallInt("leases"));
    *agent.mutable_connect_time() = ToProto(row.Time("connect_time"));
  }
  return page;
}

}  // namespace tunefleet::server
