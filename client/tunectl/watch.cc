#include <memory>
#include <utility>

#include "client/tunectl/follower.h"
#include "client/tunectl/job_choice.h"
#include "client/tunectl/subcommands.h"

namespace tunefleet::client {
namespace {

int RunWatch(std::int64_t id, Context& context) {
  KnownJob job = FetchJob(id, context);
  Follower follower(context, /*as_list=*/false);
  follower.Add(std::move(job));
  return follower.Follow();
}

}  // namespace

void DeclareWatch(Command& command, Context& context) {
  const auto job = std::make_shared<std::string>();
  command.Positional("ID|JOB", *job, kJobChoiceHelp);
  command.SetNotes("The exit status is 0 only if the job succeeds. Ctrl-C leaves it running.");
  command.OnRun([job, &context] { return RunWatch(JobNamedBy(*job, context), context); });
}

}  // namespace tunefleet::client
