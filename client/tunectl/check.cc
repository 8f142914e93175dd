#include <fmt/core.h>

#include <memory>

#include "client/display/phrases.h"
#include "client/display/records.h"
#include "client/display/table.h"
#include "client/formats/job_file.h"
#include "client/tunectl/baseline_check.h"
#include "client/tunectl/job_paths.h"
#include "client/tunectl/job_warnings.h"
#include "client/tunectl/subcommands.h"
#include "core/job/plan.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct CheckFlags {
  std::string job;
  std::string architecture;
};

Json CompilationJson(const Compilation& compilation, std::span<const std::string> order) {
  return Json::Object()
      .Set("of", compilation.of)
      .Set("device", compilation.device)
      .Set("toolkit", compilation.toolkit)
      .Set("workload", Json::Of(compilation.workload))
      .Set("config", Json::Of(compilation.config, order))
      .Set("status", compilation.status)
      .Set("message", compilation.message)
      .Set("warnings", compilation.warnings)
      .Set("signature_checked", compilation.signature_checked)
      .Set("unchecked", Json::ListOf(compilation.unchecked))
      .Set("metrics", Json::Of(compilation.metrics));
}

std::string CompilationText(const Compilation& compilation, std::span<const std::string> order) {
  Table facts({"", ""});
  if (compilation.of == "kernel") facts.Add({"config", ValuesText(compilation.config, order)});
  facts.Add({"result", compilation.ok() ? "it compiles" : compilation.status});
  if (compilation.ok()) {
    std::string fit = "they fit its signature";
    if (!compilation.unchecked.empty()) fit += ", as far as the compiler tells it";
    facts.Add({"arguments", compilation.signature_checked
                                ? fit
                                : "not checked: this toolkit does not tell the signature"});
    for (const std::string& aspect : compilation.unchecked) facts.Add({"not checked", aspect});
  }
  for (const auto& [name, value] : compilation.metrics) {
    facts.Add({name, NumberText(AsNumber(value).value_or(0))});
  }
  return fmt::format("\nThe {} for {}\n{}{}{}", compilation.of,
                     PlaceText(compilation.workload, compilation.device, compilation.toolkit),
                     facts.Render("  "), Indented(compilation.message, "    "),
                     Indented(compilation.warnings, "    "));
}

int CheckJob(const JobFile& file, const CheckFlags& flags, const Context& context) {
  const Plan plan(file.job);
  plan.CheckWithoutDevice();
  const std::vector<std::string> order = NamesOf(file.job.parameters());
  RemarkOnWarnings(file, WarningsFor(plan));
  const BaselineCheck result = CompileBaseline(file.job, flags.architecture);
  if (!result.ok) RemarkOnWarnings(file, SuspectsOfCompileError(plan));
  if (context.json) {
    Json compilations = Json::List();
    for (const Compilation& one : result.compilations)
      compilations.Add(CompilationJson(one, order));
    PrintJson(Json::Object()
                  .Set("ok", result.ok)
                  .Set("name", plan.name())
                  .Set("kernel_hash", plan.kernel_hash())
                  .Set("compilations", compilations));
    for (const Compilation& one : result.compilations) {
      if (!one.ok()) Remark(fmt::format("{}: {}: {}", file.path.string(), one.status, one.message));
    }
    return result.ok ? kExitDone : kExitFailed;
  }
  const std::string path = file.path.string();
  Print(fmt::format(
      "{} ({}) {}.\n", path, OneLine(plan.name()),
      result.ok ? "is ready to submit" : "is well formed, but does not compile or launch here"));
  if (file.job.has_command()) Print("Its program was not built: an agent does that.\n");
  for (const Compilation& one : result.compilations) Print(CompilationText(one, order));
  if (result.ok) Print("\nNext:\n  " + context.CommandLine("submit " + ShellWord(path)) + "\n");
  return result.ok ? kExitDone : kExitFailed;
}

int RunCheck(const CheckFlags& flags, const Context& context) {
  const JobFile file = ReadJobFile(FindJobFile(flags.job));
  RemarkOnWarnings(file, file.warnings);
  try {
    return CheckJob(file, flags, context);
  } catch (const Error& error) {
    throw file.Locate(error);
  }
}

}  // namespace

void DeclareCheck(Command& command, Context& context) {
  const auto flags = std::make_shared<CheckFlags>();
  command.Positional("JOB", flags->job, "A job file or a T1 file");
  command.Option(
      "--arch", "NAME", flags->architecture,
      "Compile CUDA or HIP for this architecture, such as sm_90 or gfx90a; no GPU is needed");
  command.SetNotes(
      "Where the toolkit tells the kernel's signature, the job's arguments are compared with it.");
  command.OnRun([flags, &context] { return RunCheck(*flags, context); });
}

}  // namespace tunefleet::client
