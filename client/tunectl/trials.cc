#include <fmt/core.h>

#include <memory>

#include "client/connection/tuning_client.h"
#include "client/display/records.h"
#include "client/display/trial_list.h"
#include "client/tunectl/job_choice.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct TrialsFlags {
  std::string job;
  bool failed = false;
  bool samples = false;
};

int RunTrials(const TrialsFlags& flags, Context& context) {
  if (flags.samples && !context.json) throw BadInput("--samples needs --json");
  const std::int64_t id = JobNamedBy(flags.job, context);
  TuningClient client(context.Connect());
  const v1::Job job = client.GetJob(id).job();
  const std::vector<std::string> order = NamesOf(job.parameters());
  v1::ListTrialsRequest request;
  request.set_job_id(id);
  request.set_failed_only(flags.failed);
  request.set_include_samples(flags.samples);
  if (context.json) {
    Json list = Json::List();
    client.ForEachTrial(
        request, [&](const v1::Trial& trial) { list.Add(TrialJson(trial, order, flags.samples)); });
    PrintJson(list);
    return kExitDone;
  }
  std::vector<v1::Trial> trials;
  client.ForEachTrial(request, [&](const v1::Trial& trial) { trials.push_back(trial); });
  Print(flags.failed ? FailedTrialsText(trials, order) : TrialsTable(trials, job));
  if (trials.empty()) {
    Remark(fmt::format("Job {} has no {}trials.", id, flags.failed ? "failed " : ""));
  }
  return kExitDone;
}

}  // namespace

void DeclareTrials(Command& command, Context& context) {
  const auto flags = std::make_shared<TrialsFlags>();
  command.Positional("ID|JOB", flags->job, kJobChoiceHelp);
  command.Switch("--failed", flags->failed, "Only those that failed, with their whole messages");
  command.Switch("--samples", flags->samples, "With --json, add each trial's samples");
  command.OnRun([flags, &context] { return RunTrials(*flags, context); });
}

}  // namespace tunefleet::client
