#include <memory>
#include <utility>

#include "client/tunectl/follower.h"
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
  const auto id = std::make_shared<std::int64_t>();
  command.Positional("ID", *id, "The job");
  command.SetNotes("The exit status is 0 only if the job succeeds. Ctrl-C leaves it running.");
  command.OnRun([id, &context] { return RunWatch(*id, context); });
}

}  // namespace tunefleet::client
