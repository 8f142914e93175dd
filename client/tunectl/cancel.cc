#include <fmt/core.h>

#include <memory>

#include "client/connection/tuning_client.h"
#include "client/display/records.h"
#include "client/tunectl/subcommands.h"
#include "core/wire/words.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunCancel(std::int64_t id, Context& context) {
  const v1::JobStatus job = TuningClient(context.Connect()).CancelJob(id);
  if (context.json) {
    PrintJson(JobJson(job));
  } else if (job.state() == v1::JOB_STATE_CANCELLED) {
    Print(
        fmt::format("Job {} is cancelled. Its trials are kept, and later jobs reuse them.\n", id));
  } else {
    Print(fmt::format("Job {} had already {}.\n", id, ToWord(job.state())));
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
