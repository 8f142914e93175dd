#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <memory>

#include "client/display/phrases.h"
#include "client/starter/from_t1.h"
#include "client/tunectl/baseline_check.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/subcommands.h"
#include "core/base/error.h"
#include "core/job/plan.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

struct InitFlags {
  std::string kernel;
  std::string output;
  std::string entry;
  std::string language;
  std::vector<std::string> include_dirs;
  std::vector<std::string> options;
  std::string architecture;
  bool force = false;
};

std::string CompileErrors(const v1::Job& job, const std::string& architecture) {
  Plan(job).CheckWithoutDevice();
  for (const Compilation& one : CompileBaseline(job, architecture).compilations) {
    if (!one.ok()) return one.message;
  }
  return {};
}

void RequireWritable(const std::filesystem::path& path, const InitFlags& flags) {
  std::error_code error;
  if (std::filesystem::equivalent(path, flags.kernel, error)) {
    throw BadInput(path.string() + " is the kernel itself; name another file with --output");
  }
  if (!flags.force && std::filesystem::exists(std::filesystem::symlink_status(path, error))) {
    throw BadInput(path.string() +
                   " exists already; name another file with --output, or replace it with --force");
  }
}

void WriteFirstJob(const std::filesystem::path& path, const std::string& text,
                   const InitFlags& flags) {
  try {
    if (!flags.force) (void)OpenFile(path, O_WRONLY | O_CREAT | O_EXCL);
    WriteFile(path, text);
  } catch (const Error& failure) {
    throw BadInput(failure.what());
  }
}

starter::FirstJob FromT1File(const std::filesystem::path& path, const InitFlags& flags) {
  if (!(flags.entry + flags.language + flags.architecture).empty() || !flags.options.empty() ||
      !flags.include_dirs.empty()) {
    throw BadInput("a T1 file says how its kernel is built, so only --output and --force apply");
  }
  starter::ConvertedJob converted = starter::ConvertT1(flags.kernel, path);
  if (flags.output == "-" && !converted.data_files.empty()) {
    throw BadInput("its reference outputs go in files beside the job; give --output a file");
  }
  for (const auto& [file, bytes] : converted.data_files) RequireWritable(file, flags);
  for (const auto& [file, bytes] : converted.data_files) {
    WriteFirstJob(file, bytes, flags);
    converted.job.notes.push_back("a reference output is now in " + file.string());
  }
  return std::move(converted.job);
}

const char* NextStepOf(const starter::FirstJob& job, bool is_t1) {
  if (is_t1) return job.is_complete ? "It means the same. Read it" : "Read the line marked TODO";
  return job.passes_check ? "It compiles. Read the lines marked GUESS"
                          : "Read the lines marked TODO or GUESS";
}

int RunInit(const InitFlags& flags, const Context& context) {
  const bool prints = flags.output == "-";
  const std::filesystem::path path =
      flags.output.empty() ? std::filesystem::path(flags.kernel).replace_filename("job.yaml")
                           : std::filesystem::path(flags.output);
  if (!prints) RequireWritable(path, flags);
  const bool is_t1 = HasJobExtension(flags.kernel);
  const starter::FirstJob job =
      is_t1 ? FromT1File(path, flags)
            : starter::DraftJob(
                  {.source = flags.kernel,
                   .job_file = path,
                   .entry = flags.entry,
                   .language = flags.language,
                   .include_dirs = {flags.include_dirs.begin(), flags.include_dirs.end()},
                   .options = flags.options,
                   .architecture = flags.architecture,
                   .compile = CompileErrors});
  if (!prints) WriteFirstJob(path, job.text, flags);
  for (const std::string& note : job.notes) Remark(fmt::format("{}: {}", flags.kernel, note));
  if (flags.entry.empty() && !job.other_entries.empty()) {
    Remark(fmt::format("{}: --entry chooses another kernel: {}", flags.kernel,
                       fmt::join(job.other_entries, ", ")));
  }
  if (context.json) {
    PrintJson(Json::Object()
                  .Set("file", prints ? Json() : Json(path.string()))
                  .Set("language", job.language)
                  .Set("entry", job.entry)
                  .Set("other_entries", Json::ListOf(job.other_entries))
                  .Set("parameters", Json::ListOf(job.parameters))
                  .Set("notes", Json::ListOf(job.notes))
                  .Set("passes_check", job.passes_check)
                  .Set("text", job.text));
  } else if (prints) {
    Print(job.text);
  } else {
    const std::string arch =
        job.architecture.empty() ? "" : " --arch " + ShellWord(job.architecture);
    Print(fmt::format(
        "Wrote {} for {}, with {}.\n\n{}, and then:\n  {}\n", path.string(), job.entry,
        job.parameters.empty() ? "nothing to tune yet"
                               : fmt::format("the parameters {}", fmt::join(job.parameters, ", ")),
        NextStepOf(job, is_t1), context.CommandLine("check " + ShellWord(path.string()) + arch)));
  }
  return kExitDone;
}

}  // namespace

void DeclareInit(Command& command, Context& context) {
  const auto flags = std::make_shared<InitFlags>();
  command.Positional("KERNEL", flags->kernel,
                     "A source in CUDA, HIP, OpenCL, C, C++ or Fortran, or a T1 file");
  command.Option("--output", "FILE", flags->output,
                 "The job file, or - for stdout (default: job.yaml beside the source)");
  command.Switch("--force", flags->force, "Replace the job file if it exists");
  command.Option("--entry", "NAME", flags->entry, "The kernel to tune (default: the first)");
  command.Option("--language", "NAME", flags->language,
                 "cuda, hip, opencl, c, c++ or fortran (default: told from the source)");
  command.Option("--include-dir", "DIR", flags->include_dirs,
                 "A folder of your headers (repeatable)");
  command.Option("--option", "WORD", flags->options,
                 "For the compiler, such as --option=-DNDEBUG (repeatable)");
  command.Option("--arch", "NAME", flags->architecture,
                 "Check the draft for this architecture, such as sm_90; no GPU is needed");
  command.OnRun([flags, &context] { return RunInit(*flags, context); });
}

}  // namespace tunefleet::client
