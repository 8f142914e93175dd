#include <fmt/core.h>

#include <memory>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct DeleteFlags {
  std::int64_t id = 0;
  bool withdraw_bests = false;
};

int RunDelete(const DeleteFlags& flags, Context& context) {
  const v1::JobStatus job = FetchJob(flags.id, context).status;
  const v1::DeleteJobResponse response =
      TuningClient(context.Connect()).DeleteJob(flags.id, flags.withdraw_bests);
  const std::int64_t kept = job.trials().measured() + job.trials().reused() - response.trials();
  const std::vector<std::string> changes(response.changes().begin(), response.changes().end());
  if (context.json) {
    PrintJson(Json::Object()
                  .Set("id", flags.id)
                  .Set("trials", response.trials())
                  .Set("kept_trials", kept)
                  .Set("changes", Json::ListOf(changes)));
    return kExitDone;
  }
  Print(fmt::format("Deleted {} {} ({}) and {}.", job.imported() ? "import" : "job", flags.id,
                    OneLine(job.name()), Counted(response.trials(), "trial")));
  if (kept > 0) Print(fmt::format(" Other jobs keep {} as their own.", Counted(kept, "trial")));
  Print(changes.empty() ? "\nWhat is served has not changed.\n"
                        : "\nWhat is served has changed:\n");
  for (const std::string& change : changes) Print("  " + change + "\n");
  return kExitDone;
}

}  // namespace

void DeclareDelete(Command& command, Context& context) {
  const auto flags = std::make_shared<DeleteFlags>();
  command.Positional("ID", flags->id, "A job that has ended, or an import");
  command.Switch("--withdraw-bests", flags->withdraw_bests,
                 "Go on even if that changes what is served");
  command.SetNotes(
      "No later search reuses what it measured, or is guided by it. The history of its bests\n"
      "stays, and a config that it found wrong is still no fallback there.");
  command.OnRun([flags, &context] { return RunDelete(*flags, context); });
}

}  // namespace tunefleet::client
