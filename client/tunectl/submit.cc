#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/formats/job_file.h"
#include "client/tunectl/follower.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/job_warnings.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/submitter.h"
#include "core/base/text.h"
#include "core/job/plan.h"
#include "core/search/strategy.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

// Smaller uploads are over before a line about them is read.
constexpr std::size_t kNotableUploadBytes = 16 << 20;

struct SubmitFlags {
  std::vector<std::string> jobs;
  bool detach = false;
  bool remeasure = false;
  bool queue = false;
  std::optional<std::string> strategy;
  std::optional<std::int64_t> max_trials;
  std::vector<std::string> targets;
  std::int32_t priority = 0;
};

void Override(const SubmitFlags& flags, JobFile& file) {
  if (flags.strategy) {
    v1::Search& search = *file.job.mutable_search();
    try {
      ValidateStrategy(*flags.strategy, FromProto(search.options()));
    } catch (const Error&) {
      Remark(file.path.string() + ": search.options do not suit --strategy, and are left out.");
      search.clear_options();
    }
    search.set_strategy(*flags.strategy);
  }
  if (flags.max_trials) file.job.mutable_search()->set_max_trials(*flags.max_trials);
  if (!flags.targets.empty()) {
    file.job.mutable_targets()->Assign(flags.targets.begin(), flags.targets.end());
    std::erase_if(file.lines, [](const auto& line) { return line.first.starts_with("targets"); });
  }
}

JobFile ReadAndCheck(const std::filesystem::path& path, const SubmitFlags& flags) {
  JobFile file = ReadJobFile(path);
  RemarkOnWarnings(file, file.warnings);
  try {
    Override(flags, file);
    const Plan plan(file.job);
    plan.CheckWithoutDevice();
    RemarkOnWarnings(file, WarningsFor(plan));
  } catch (const Error& error) {
    throw file.Locate(error);
  }
  return file;
}

// Throws the faults of all the files together.
std::vector<JobFile> ReadAllJobs(const SubmitFlags& flags) {
  const std::vector<std::filesystem::path> paths = FindJobFiles(flags.jobs);
  std::vector<JobFile> files;
  std::string faults;
  for (const std::filesystem::path& path : paths) {
    try {
      files.push_back(ReadAndCheck(path, flags));
    } catch (const Error& error) {
      if (paths.size() == 1) throw;
      faults += fmt::format("\n{}", error.what());
    }
  }
  if (faults.empty()) return files;
  throw BadInput(fmt::format("nothing was submitted, for faults in {} of {} job files:{}",
                             paths.size() - files.size(), paths.size(), faults));
}

void UploadData(const JobFile& file, TuningClient& client) {
  if (file.job.data().empty()) return;
  std::vector<std::string> digests;
  digests.reserve(file.blobs.size() + file.computed_blobs.size());
  for (const auto& [digest, path] : file.blobs) digests.push_back(digest);
  for (const auto& [digest, bytes] : file.computed_blobs) {
    if (!file.blobs.contains(digest)) digests.push_back(digest);
  }
  for (const std::string& digest : client.FindMissingBlobs(digests)) {
    if (!file.blobs.contains(digest)) {
      client.UploadBlob(digest, file.computed_blobs.at(digest));
      continue;
    }
    const std::filesystem::path& path = file.blobs.at(digest);
    const MappedFile data(path);
    if (data.size() >= kNotableUploadBytes) {
      Remark(fmt::format("Uploading {} ({} MiB).", path.string(), data.size() >> 20));
    }
    client.UploadBlob(digest, data.text());
  }
}

v1::JobStatus UploadAndSubmit(const JobFile& file, const v1::SubmitJobRequest& request,
                              TuningClient& client) {
  UploadData(file, client);
  try {
    return client.SubmitJob(request);
  } catch (const Error& error) {
    // `tunectl gc` may delete data that no job names yet, just after we have seen it there.
    if (error.code() != Error::Code::kFailedPrecondition || error.field() != "data") throw;
  }
  UploadData(file, client);
  return client.SubmitJob(request);
}

KnownJob SubmitOne(const JobFile& file, const SubmitFlags& flags, const Context& context,
                   TuningClient& client) {
  v1::SubmitJobRequest request;
  *request.mutable_job() = file.job;
  request.set_priority(flags.priority);
  request.set_remeasure(flags.remeasure);
  request.set_queue(flags.queue);
  request.set_submitter(SubmitterName());
  try {
    return {.status = UploadAndSubmit(file, request, client),
            .order = NamesOf(file.job.parameters()),
            .file = file.path};
  } catch (const Error& error) {
    if (ExitStatusFor(error) != kExitBadInput) throw;
    if (error.code() != Error::Code::kFailedPrecondition || !context.server.empty()) {
      throw file.Locate(error);
    }
    throw file.Locate(Error(error.code(),
                            fmt::format("{}\n`{}` says what this machine lacks.", error.what(),
                                        context.CommandLine("doctor")),
                            error.field()));
  }
}

void AnnounceDetached(const std::vector<KnownJob>& jobs, const Context& context) {
  for (const KnownJob& job : jobs) {
    const v1::JobStatus& status = job.status;
    for (const std::string& note : status.notes()) Remark("note: " + OneLine(note));
    if (!status.waiting_for().empty()) Remark("waiting for " + OneLine(status.waiting_for()));
    if (context.json) continue;
    Print(fmt::format("Submitted job {} ({}). To follow it: {}\n", status.id(),
                      OneLine(status.name()),
                      context.CommandLine(fmt::format("watch {}", status.id()))));
  }
  if (context.json) PrintJson(JobsJson(jobs));
}

int RunSubmit(const SubmitFlags& flags, Context& context) {
  if (flags.strategy) ValidateStrategy(*flags.strategy, {});
  if (!std::ranges::all_of(flags.targets, IsCleanText)) throw BadInput("--target is not UTF-8");
  const std::vector<JobFile> files = ReadAllJobs(flags);
  TuningClient client(context.Connect());
  std::optional<Follower> follower;
  if (!flags.detach) follower.emplace(context, /*as_list=*/true);

  // Only the server knows the targets, so it may refuse one job after it has taken another.
  std::vector<KnownJob> jobs;
  int refusal = kExitDone;
  for (const JobFile& file : files) {
    try {
      jobs.push_back(SubmitOne(file, flags, context, client));
    } catch (const Error& error) {
      if (jobs.empty() && (&file == &files.back() || ExitStatusFor(error) != kExitBadInput)) throw;
      Remark(fmt::format("tunectl: {}", error.what()));
      refusal = std::max(refusal, ExitStatusFor(error));
      continue;
    }
    if (!follower) continue;
    follower->Add(jobs.back());
    Remark(fmt::format("Submitted job {} ({}) from {}.", jobs.back().status.id(),
                       OneLine(jobs.back().status.name()), file.path.string()));
  }
  if (follower) return std::max(refusal, follower->Follow());
  AnnounceDetached(jobs, context);
  return refusal;
}

}  // namespace

void DeclareSubmit(Command& command, Context& context) {
  const auto flags = std::make_shared<SubmitFlags>();
  command.Positional("JOB", flags->jobs, "Job files, T1 files, or folders of them");
  command.Switch("--detach", flags->detach, "Return once the jobs are queued");
  command.Switch("--remeasure", flags->remeasure, "Reuse no trials of earlier jobs");
  command.Option("--strategy", "NAME", flags->strategy, "In place of the job's search.strategy");
  command.Option("--max-trials", "N", flags->max_trials, "In place of the job's search.max_trials")
      .Within(1);
  command.Option("--target", "PATTERN", flags->targets,
                 "A device, toolkit or architecture, in place of the job's targets (repeatable)");
  command.Option("--priority", "N", flags->priority, "Higher runs first (default: 0)");
  command.Switch("--queue", flags->queue, "Wait for a target that is not connected yet");
  command.SetNotes(fmt::format(
      "Every file is checked before any is submitted. Ctrl-C leaves the jobs running.\n\n"
      "Strategies: {}.",
      fmt::join(StrategyNames(), ", ")));
  command.OnRun([flags, &context] { return RunSubmit(*flags, context); });
}

}  // namespace tunefleet::client
