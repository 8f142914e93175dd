#include <fmt/core.h>

#include <limits>
#include <memory>
#include <optional>

#include "client/connection/tuning_client.h"
#include "client/display/listings.h"
#include "client/display/records.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kJobsInTable = 50;
constexpr std::size_t kMostBytesOfListedJob = 64 << 20;

struct JobsFlags {
  bool active = false;
  std::optional<std::size_t> limit;
};

int RunJobs(const JobsFlags& flags, Context& context) {
  TuningClient client(context.Connect());
  if (context.json) {
    const std::size_t limit = flags.limit.value_or(std::numeric_limits<std::size_t>::max());
    Json list = Json::List();
    for (v1::JobStatus& job : client.ListJobs(flags.active, limit)) {
      list.Add(JobJson(client.Whole(std::move(job), kMostBytesOfListedJob)));
    }
    PrintJson(list);
    return kExitDone;
  }
  const std::size_t limit = flags.limit.value_or(kJobsInTable);
  std::vector<v1::JobStatus> jobs = client.ListJobs(flags.active, limit + 1);
  const bool has_more = jobs.size() > limit;
  if (has_more) jobs.pop_back();
  Print(JobsTable(jobs));
  if (jobs.empty()) Remark(flags.active ? "No job is queued or running." : "There are no jobs.");
  if (has_more) Remark(fmt::format("These are the newest {}; --limit shows more.", limit));
  return kExitDone;
}

}  // namespace

void DeclareJobs(Command& command, Context& context) {
  const auto flags = std::make_shared<JobsFlags>();
  command.Switch("--active", flags->active, "Only those that are queued or running");
  command.Option("--limit", "N", flags->limit, "Only the newest N (default: 50; with --json, all)")
      .Within(1);
  command.OnRun([flags, &context] { return RunJobs(*flags, context); });
}

}  // namespace tunefleet::client
