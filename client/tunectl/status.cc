#include <memory>

#include "client/display/records.h"
#include "client/tunectl/job_choice.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

int RunStatus(std::int64_t id, Context& context) {
  const KnownJob job = FetchJob(id, context);
  if (context.json) {
    PrintJson(JobJson(job.status, job.order));
  } else {
    Print(JobReport(job, context));
  }
  return job.status.state() == v1::JOB_STATE_FAILED ? kExitFailed : kExitDone;
}

}  // namespace

void DeclareStatus(Command& command, Context& context) {
  const auto job = std::make_shared<std::string>();
  command.Positional("ID|JOB", *job, kJobChoiceHelp);
  command.OnRun([job, &context] { return RunStatus(JobNamedBy(*job, context), context); });
}

}  // namespace tunefleet::client
