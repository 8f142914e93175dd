#include "client/report/report.h"

#include <fmt/core.h>

#include <cstdio>
#include <filesystem>
#include <memory>

#include "client/connection/tuning_client.h"
#include "client/formats/job_file.h"
#include "client/report/sources.h"
#include "client/tunectl/job_choice.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/subcommands.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

constexpr std::uintmax_t kLargestJsonJobBytes = 1 << 20;

struct ReportFlags {
  std::vector<std::string> sources;
  std::string output;
};

// JSON may hold a job or results. A word that looks like a path is one even if there is no such
// file, so that a slip in a recording's name starts no server.
bool NamesRecording(const std::filesystem::path& word) {
  std::error_code missing;
  if (std::filesystem::is_directory(word, missing)) return false;
  if (!HasJobExtension(word)) {
    return std::filesystem::exists(word, missing) || word.has_parent_path() ||
           word.extension() == ".gz";
  }
  if (word.extension() != ".json") return false;
  if (std::filesystem::file_size(word, missing) > kLargestJsonJobBytes) return true;
  try {
    (void)ReadJobFile(word, JobFileMode::kHash);
    return false;
  } catch (const Error&) {
    return true;
  }
}

int RunReport(const ReportFlags& flags, Context& context) {
  const bool to_stdout = flags.output == "-";
  if (to_stdout && context.json) throw BadInput("a page is not JSON; give --output a file");
  std::vector<ShownSource> sources;
  std::string output = flags.output;
  for (const std::string& word : flags.sources) {
    std::optional<std::int64_t> id = AsJobId(word);
    if (!id && NamesRecording(word)) {
      std::error_code missing;
      if (std::filesystem::equivalent(word, flags.output, missing)) {
        throw BadInput(fmt::format("--output would overwrite the recording {}", word));
      }
      sources.push_back(ShowRecording(word));
      std::filesystem::path name = std::filesystem::path(word).filename();
      if (name.extension() == ".gz") name.replace_extension();
      if (name.extension() == ".json") name.replace_extension();
      if (output.empty()) output = "report-" + name.string() + ".html";
    } else {
      if (!id) id = JobNamedBy(word, context);
      TuningClient client(context.Connect());
      sources.push_back(ShowJob(client, *id));
      if (output.empty()) output = fmt::format("report-{}.html", *id);
    }
  }

  const Report report(std::move(sources));
  const std::string html = report.Html();
  if (to_stdout) {
    std::fwrite(html.data(), 1, html.size(), stdout);
    return kExitDone;
  }
  try {
    WriteFile(output, html);
  } catch (const Error& error) {
    throw BadInput(error.what());
  }
  if (context.json) {
    PrintJson(Json::Object().Set("output", output).Set("searches", report.SearchesJson()));
  } else {
    Print(output + "\n");
  }
  return kExitDone;
}

}  // namespace

void DeclareReport(Command& command, Context& context) {
  const auto flags = std::make_shared<ReportFlags>();
  command.Positional("ID|RECORDING", flags->sources,
                     "A job, or a file that import takes. Several are shown side by side");
  command.Option("--output", "FILE", flags->output,
                 "Where to write, or - for stdout (default: report-ID.html)");
  command.SetNotes(
      "A job file, a kernel hash or a job's name stands for that kernel's newest job.\n"
      "The page needs no network. Its file's name is printed.");
  command.OnRun([flags, &context] { return RunReport(*flags, context); });
}

}  // namespace tunefleet::client
