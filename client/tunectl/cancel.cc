#include <fmt/core.h>

#include <memory>

#include "client/connection/tuning_client.h"
#include "client/tunectl/subcommands.h"
#include "core/wire/words.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunCancel(std::int64_t id, Context& context) {
  const v1::JobStatus job = TuningClient(context.Connect()).CancelJob(id);
  if (context.json) {
    PrintJson(Json::Object().Set("id", id).Set("state", ToWord(job.state())));
  } else {
    Print(fmt::format("Job {}: {}.\n", id, ToWord(job.state())));
  }
  return kExitDone;
}

}  // namespace

void DeclareCancel(Command& command, Context& context) {
  const auto id = std::make_shared<std::int64_t>();
  command.Positional("ID", *id, "The job");
  command.OnRun([id, &context] { return RunCancel(*id, context); });
}

}  // namespace tunefleet::client
