#include <fmt/core.h>

#include <memory>
#include <utility>

#include "client/connection/tuning_client.h"
#include "client/tunectl/follower.h"
#include "client/tunectl/subcommands.h"

namespace tunefleet::client {
namespace {

int RunFinish(std::int64_t id, Context& context) {
  if (!HasEnded(TuningClient(context.Connect()).FinishJob(id))) {
    Remark(fmt::format("Job {} stops searching, and holds its final.", id));
  }
  KnownJob job = FetchJob(id, context);
  Follower follower(context, /*as_list=*/false);
  follower.Add(std::move(job));
  return follower.Follow();
}

}  // namespace

void DeclareFinish(Command& command, Context& context) {
  const auto id = std::make_shared<std::int64_t>();
  command.Positional("ID", *id, "The job");
  command.SetNotes(
      "The best configs so far go to the final, and the winner is served. A job that still waits\n"
      "for its first target is cancelled. The exit status is 0 only if the job succeeds.");
  command.OnRun([id, &context] { return RunFinish(*id, context); });
}

}  // namespace tunefleet::client
