#include "client/tunectl/job_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/connection/tuning_client.h"
#include "client/display/failures.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/summary.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

std::string FailuresOf(const KnownJob& job, Context& context) {
  if (job.status.trials().failed() == 0) return "";
  v1::ListTrialsRequest request;
  request.set_job_id(job.status.id());
  request.set_failed_only(true);
  Failures failures;
  TuningClient(context.Connect()).ForEachTrial(request, [&](const v1::Trial& trial) {
    failures.Add(trial);
  });
  return "\n" + failures.Render(job.order);
}

// The arguments of a `best` that finds this result.
std::string LookupOf(const KnownJob& job, const v1::SearchStatus& search, const v1::Result& result,
                     const Context& context) {
  std::string words = "best " + (job.file.empty() ? job.status.kernel_hash() : ShellWord(job.file));
  if (job.status.searches_size() > 1 || search.results_size() > 1) {
    for (const auto& [name, value] : FromProto(result.workload())) {
      words += " --workload " + ShellWord(name + "=" + ToText(value));
    }
  }
  if (job.file.empty() && result.profile() != "time_ms") {
    words += " --profile " + ShellWord(result.profile());
  }
  // A shared server's devices need not be this machine's.
  if (!context.server.empty()) words += " --device " + ShellWord(search.device());
  return words;
}

std::string NextCommands(const KnownJob& job, const Context& context) {
  const std::string id = std::to_string(job.status.id());
  const v1::TrialCounts& counts = job.status.trials();
  std::vector<std::string> commands;
  if (!HasEnded(job.status)) commands.push_back("watch " + id);
  for (const v1::SearchStatus& search : job.status.searches()) {
    const auto served = std::ranges::find_if(search.results(), &v1::Result::served);
    if (served == search.results().end()) continue;
    commands.push_back(LookupOf(job, search, *served, context));
    break;
  }
  if (counts.measured() + counts.reused() > 0) {
    commands.push_back("trials " + id + (counts.failed() > 0 ? " --failed" : ""));
    commands.push_back("report " + id);
  }
  std::string text = commands.empty() ? "" : "\nNext:\n";
  for (const std::string& command : commands) text += "  " + context.CommandLine(command) + "\n";
  return text;
}

}  // namespace

std::optional<std::int64_t> AsJobId(std::string_view word) {
  const Value value = ValueFromText(word);
  const auto* id = std::get_if<std::int64_t>(&value);
  if (id == nullptr || word.find_first_not_of("0123456789") < word.size()) return std::nullopt;
  return *id;
}

KnownJob FetchJob(std::int64_t id, Context& context) {
  const v1::GetJobResponse response = TuningClient(context.Connect()).GetJob(id);
  return {.status = response.status(), .order = NamesOf(response.job().parameters())};
}

std::string JobReport(const KnownJob& job, Context& context) {
  return JobSummary(job.status, job.order) + FailuresOf(job, context) + NextCommands(job, context);
}

Json JobsJson(std::span<const KnownJob> jobs) {
  Json list = Json::List();
  for (const KnownJob& job : jobs) list.Add(JobJson(job.status, job.order));
  return list;
}

}  // namespace tunefleet::client
