#include <memory>

#include "client/connection/lookup_client.h"
#include "client/display/listings.h"
#include "client/display/records.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunMisses(std::size_t limit, Context& context) {
  const std::vector<v1::Miss> misses = LookupClient(context.Connect()).ListMisses(limit);
  if (context.json) {
    Json list = Json::List();
    for (const v1::Miss& miss : misses) list.Add(MissJson(miss));
    PrintJson(list);
  } else if (misses.empty()) {
    Remark("No lookup has missed.");
  } else {
    Print(MissesTable(misses));
  }
  return kExitDone;
}

}  // namespace

void DeclareMisses(Command& command, Context& context) {
  const auto limit = std::make_shared<std::size_t>(std::numeric_limits<std::size_t>::max());
  command.Option("--limit", "N", *limit, "Only the N most frequent").Within(1);
  command.OnRun([limit, &context] { return RunMisses(*limit, context); });
}

}  // namespace tunefleet::client
