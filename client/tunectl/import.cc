#include <fmt/core.h>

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
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct ImportFlags {
  std::vector<std::string> files;
  std::string job;
  ImportLabels labels;  // Without the hash and the workload.
  std::vector<std::string> workload;
};

// Returns the job file's job, if --job names one.
std::optional<v1::Job> ReadLabels(const ImportFlags& flags, ImportLabels& labels) {
  labels = flags.labels;
  labels.workload = ReadWorkloadFlags(flags.workload);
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

std::string ImportText(const std::string& file, const v1::ImportTrialsResponse& response,
                       const Recording& recording) {
  const v1::JobStatus& job = response.status();
  if (!response.created()) {
    return fmt::format("{}: nothing to add; job {} ({}) has all of its trials.\n", OneLine(file),
                       job.id(), OneLine(job.name()));
  }
  const v1::TrialCounts& counts = job.trials();
  std::string text =
      fmt::format("{}: imported as job {} ({}): {}", OneLine(file), job.id(), OneLine(job.name()),
                  Counted(counts.measured() + counts.reused(), "trial"));
  if (counts.failed() > 0) text += fmt::format(", {} failed", counts.failed());
  if (counts.reused() > 0) text += fmt::format(", {} new", response.added());
  std::string guided = "jobs with the same parameter names (--job ties it to a kernel)";
  if (!recording.kernel_name.empty()) {
    guided = fmt::format("jobs whose name or entry point is \"{}\"", OneLine(job.name()));
  }
  if (!job.kernel_hash().empty()) guided = "jobs of kernel " + job.kernel_hash();
  return text + ".\n  It guides " + guided + ".\n";
}

v1::ImportTrialsResponse SendImport(const std::string& file, const ImportRequest& request,
                                    TuningClient& client) {
  v1::ImportTrialsRequest::Header header = request.Header();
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
    const v1::ImportTrialsResponse response = SendImport(file, request, client);
    const Recording& first = request.recordings().front();
    list.Add(JobJson(response.status(), NamesOf(request.Header().parameters()))
                 .Set("file", file)
                 .Set("added", response.added())
                 .Set("created", response.created())
                 .Set("interrupted", first.interrupted));
    if (!context.json) Print(ImportText(file, response, first));
    last_id = response.status().id();
  }
  if (context.json) {
    PrintJson(list);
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
  command.Positional("FILE", flags->files, "Kernel Tuner caches or T4 files, gzipped or not");
  command.Option("--job", "JOB|HASH", flags->job,
                 "The job file or kernel hash whose searches they are to guide");
  ImportLabels& labels = flags->labels;
  command.Option("--name", "NAME", labels.name,
                 "The kernel's name (default: the job file's, the one in the file, or the file's)");
  command.Option("--device", "NAME", labels.device, "Where they ran (default: as the file says)");
  command.Option("--toolkit", "NAME", labels.toolkit, "Their compiler (default: as the file says)");
  command.Option("--workload", "NAME=VALUE", flags->workload,
                 "A value of their workload (repeatable; default: the file's problem size)");
  command.SetNotes(
      "Each file becomes a job that has ended. Its trials guide later searches, but only a final\n"
      "makes a best. Importing a file again adds nothing.");
  command.OnRun([flags, &context] { return RunImport(*flags, context); });
}

}  // namespace tunefleet::client
