#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/formats/job_file.h"
#include "client/imports/import_request.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/submitter.h"
#include "core/base/text.h"
#include "core/identity/kernel_hash.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct ImportFlags {
  std::vector<std::string> files;
  std::string job;
  ImportLabels labels;  // Without the hash and the workload.
  std::vector<std::string> workload;
  bool maximize = false;
  bool minimize = false;
  bool dry_run = false;
};

// Returns the job file's job, if --job names one.
std::optional<v1::Job> ReadLabels(const ImportFlags& flags, ImportLabels& labels) {
  labels = flags.labels;
  labels.workload = ReadWorkloadFlags(flags.workload);
  if (flags.maximize && flags.minimize) throw BadInput("give either --maximize or --minimize");
  if (flags.maximize || flags.minimize) labels.maximize = flags.maximize;
  for (const std::string& text : {labels.name, labels.device, labels.toolkit}) {
    if (!IsCleanText(text)) throw BadInput(fmt::format("\"{}\" is not UTF-8", text));
  }
  if (flags.job.empty() || IsKernelHash(flags.job)) {
    labels.kernel_hash = flags.job;
    return std::nullopt;
  }
  v1::Job job = ReadJobFile(FindJobFile(flags.job), JobFileMode::kHash).job;
  labels.kernel_hash = KernelHash(job);
  if (labels.name.empty()) labels.name = job.name().empty() ? job.kernel().entry() : job.name();
  return job;
}

void RemarkOnImport(const std::string& file, const ImportRequest& request,
                    const std::optional<v1::Job>& job) {
  const Recording& first = request.recordings().front();
  if (first.interrupted) {
    Remark(fmt::format("{} was interrupted; importing its {}.", file,
                       Counted(std::ssize(first.trials), "whole record")));
  }
  std::int64_t superseded = 0;
  for (const Recording& each : request.recordings()) {
    superseded += static_cast<std::int64_t>(each.superseded);
  }
  if (superseded > 0) {
    Remark(fmt::format("{}: leaving out {} of configs that have a later one.", file,
                       Counted(superseded, "record")));
  }
  if (first.device_name.empty()) Remark(file + " names no device; --device gives it one.");
  const auto is_recorded = [&first](const v1::Parameter& parameter) {
    return std::ranges::count(first.parameters, parameter.name(), &Parameter::name) > 0;
  };
  if (!job) return;
  const std::int64_t common = std::ranges::count_if(job->parameters(), is_recorded);
  if (2 * common < std::ssize(first.parameters)) {
    Remark(fmt::format("{}: the job has {} of its {} parameters; is it of the same kernel?", file,
                       common == 0 ? "none" : fmt::format("only {}", common),
                       first.parameters.size()));
  }
}

// The fastest time shows a slip in the unit at a glance.
std::string LeaderOfImport(const v1::JobStatus& job, const Recording& recording) {
  if (job.search_count() != 1) {
    return fmt::format("  It has {} targets or workloads.\n", job.search_count());
  }
  const v1::SearchStatus& search = job.searches(0);
  if (!search.has_leader()) return "";
  const v1::Contender& leader = search.leader();
  const std::string lead =
      recording.objective == "time"
          ? "The fastest takes " + TimeText(leader.time_ms())
          : fmt::format("The {} {} is {} (--{}imize turns that round)",
                        recording.maximize ? "highest" : "lowest", OneLine(recording.objective),
                        NumberText(leader.objective()), recording.maximize ? "min" : "max");
  return fmt::format("  {}, on {}: {}.\n", lead, OneLine(search.device()),
                     ValuesText(FromProto(leader.config())));
}

std::string ImportText(const std::string& file, const v1::ImportTrialsResponse& response,
                       const Recording& recording, bool dry_run) {
  const v1::JobStatus& job = response.status();
  if (!response.created()) {
    return fmt::format("{}: nothing to add; job {} ({}) has all of its trials.\n", OneLine(file),
                       job.id(), OneLine(job.name()));
  }
  const v1::TrialCounts& counts = job.trials();
  std::string text = fmt::format(
      "{}: {} ({}): {}", OneLine(file),
      dry_run ? "would be imported as a job" : fmt::format("imported as job {}", job.id()),
      OneLine(job.name()), Counted(counts.measured() + counts.reused(), "trial"));
  if (counts.failed() > 0) text += fmt::format(", {} failed", counts.failed());
  if (counts.reused() > 0) text += fmt::format(", {} new", response.added());
  text += ".\n" + LeaderOfImport(job, recording);
  std::string guided = "jobs with the same parameter names (--job ties it to a kernel)";
  if (!recording.kernel_name.empty()) {
    guided = fmt::format("jobs whose name or entry point is \"{}\"", OneLine(job.name()));
  }
  if (!job.kernel_hash().empty()) guided = "jobs of kernel " + job.kernel_hash();
  if (!dry_run) return text + "  It guides " + guided + ".\n";
  const std::string stored = fmt::to_string(fmt::join(response.guided_jobs(), ", "));
  return fmt::format("{}  It would guide {}.\n  Of the stored jobs: {}.\n", text, guided,
                     stored.empty() ? "none" : OneLine(stored));
}

v1::ImportTrialsResponse SendImport(const std::string& file, const ImportRequest& request,
                                    bool dry_run, TuningClient& client) {
  v1::ImportTrialsRequest::Header header = request.Header();
  header.set_dry_run(dry_run);
  header.set_submitter(SubmitterName());
  try {
    return client.ImportTrials(header, [&](std::size_t index) { return request.TrialAt(index); });
  } catch (const Error& error) {
    if (error.code() != Error::Code::kInvalidArgument) throw;
    throw BadInput(file + ": " + error.what());
  }
}

int RunImport(const ImportFlags& flags, Context& context) {
  ImportLabels labels;
  const std::optional<v1::Job> job = ReadLabels(flags, labels);
  // All are read first, so that nothing is stored if one is damaged.
  std::vector<ImportRequest> requests;
  requests.reserve(flags.files.size());
  for (const std::string& file : flags.files) requests.emplace_back(file, labels);

  TuningClient client(context.Connect());
  Json list = Json::List();
  std::int64_t last_id = 0;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const std::string& file = flags.files[index];
    const ImportRequest& request = requests[index];
    RemarkOnImport(file, request, job);
    const v1::ImportTrialsResponse response = SendImport(file, request, flags.dry_run, client);
    const Recording& first = request.recordings().front();
    Json object = JobJson(response.status(), NamesOf(request.Header().parameters()));
    object.Set("file", file)
        .Set("added", response.added())
        .Set("created", response.created())
        .Set("interrupted", first.interrupted);
    if (flags.dry_run) object.Set("guided_jobs", Json::ListOf(response.guided_jobs()));
    list.Add(object);
    if (!context.json) Print(ImportText(file, response, first, flags.dry_run));
    last_id = response.status().id();
  }
  if (context.json) {
    PrintJson(list);
  } else if (flags.dry_run) {
    Print("\nNothing was stored.\n");
  } else {
    Print(fmt::format("\nNext:\n  {}\n  {}\n",
                      context.CommandLine(fmt::format("status {}", last_id)),
                      context.CommandLine(fmt::format("report {}", last_id))));
  }
  return kExitDone;
}

}  // namespace

void DeclareImport(Command& command, Context& context) {
  const auto flags = std::make_shared<ImportFlags>();
  command.Positional("FILE", flags->files,
                     "Kernel Tuner caches, T4 files or KTT's JSON, gzipped or not");
  command.Option("--job", "JOB|HASH", flags->job,
                 "The job file or kernel hash whose searches they are to guide");
  ImportLabels& labels = flags->labels;
  command.Option("--name", "NAME", labels.name,
                 "The kernel's name (default: the job file's, the one in the file, or the file's)");
  command.Option("--device", "NAME", labels.device, "Where they ran (default: as the file says)");
  command.Option("--toolkit", "NAME", labels.toolkit, "Their compiler (default: as the file says)");
  command.Option("--workload", "NAME=VALUE", flags->workload,
                 "A value of their workload (repeatable; default: the file's problem size)");
  command.Switch("--maximize", flags->maximize, "The objective is better the higher it is");
  command.Switch("--minimize", flags->minimize, "Or the lower (default: told from name and times)");
  command.Switch("--dry-run", flags->dry_run,
                 "Say what would be stored, and which jobs it would guide");
  command.SetNotes(
      "Each file becomes a job that has ended. Its trials guide later searches, but only a final\n"
      "makes a best. Importing a file again adds nothing, and `delete` removes it.");
  command.OnRun([flags, &context] { return RunImport(*flags, context); });
}

}  // namespace tunefleet::client
