#include "client/connection/tuning_client.h"
#include "client/display/listings.h"
#include "client/display/records.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunAgents(Context& context) {
  const std::vector<v1::AgentStatus> agents = TuningClient(context.Connect()).ListAgents();
  if (context.json) {
    Json list = Json::List();
    for (const v1::AgentStatus& agent : agents) list.Add(AgentJson(agent));
    PrintJson(list);
  } else if (agents.empty()) {
    Remark("No agent is connected. Run tunefleet-agent --server HOST:PORT on each node.");
  } else {
    Print(AgentsTable(agents));
  }
  return kExitDone;
}

}  // namespace

void DeclareAgents(Command& command, Context& context) {
  command.OnRun([&context] { return RunAgents(context); });
}

}  // namespace tunefleet::client
