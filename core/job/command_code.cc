#include "core/job/command_code.h"

#include <algorithm>
#include <set>

#include "core/identity/record_digest.h"
#include "core/job/checks.h"
#include "core/job/limits.h"

namespace tunefleet {
namespace {

void CheckCommandLine(const v1::CommandLine& line, const std::string& field,
                      const Problem& problem) {
  if (line.arguments().empty() || line.arguments(0).empty()) {
    throw BadInput(field + " must name a program, as a list of arguments", field);
  }
  job_checks::RequireAtMost(line.arguments().size(), kMaxListItems, "arguments", field);
  for (std::string argument : line.arguments()) {
    // A script for `sh -c` may span lines.
    std::ranges::replace(argument, '\n', ' ');
    problem.RequireTemplate(argument, field);
  }
}

void CheckCommandResult(const v1::CommandResult& result, const Problem& problem) {
  const std::vector<std::string> formats = {"nvbench", "google_benchmark", "hyperfine", "json"};
  if (!result.format().empty() && std::ranges::count(formats, result.format()) == 0) {
    job_checks::RefuseUnknown("result format", result.format(), formats, "command.result.format");
  }
  if (!result.file().empty()) job_checks::RequireTreePath(result.file(), "command.result.file");
  problem.RequireTemplate(result.file(), "command.result.file");
  problem.RequireTemplate(result.benchmark(), "command.result.benchmark");
}

void CheckTimeKey(const v1::CommandResult& result) {
  job_checks::RequireLine(result.time(), "command.result.time");
  if (result.time().empty() && result.unit().empty()) return;
  if (!result.format().empty() && result.format() != "json") {
    throw BadInput("`time` and `unit` are for plain JSON", "command.result");
  }
  const std::vector<std::string> units = {"s", "ms", "us", "ns"};
  if (!result.unit().empty() && std::ranges::count(units, result.unit()) == 0) {
    job_checks::RefuseUnknown("unit", result.unit(), units, "command.result.unit");
  }
  const auto own = std::ranges::find_if(
      units, [&](const std::string& unit) { return result.time().ends_with('_' + unit); });
  if (result.unit().empty() && own == units.end()) {
    throw BadInput(job_checks::Quoted(result.time()) +
                       " does not end in a unit, so add `unit: s`, `ms`, `us` or `ns`",
                   "command.result.time");
  }
  if (!result.unit().empty() && own != units.end() && *own != result.unit()) {
    throw BadInput(job_checks::Quoted(result.time()) + " ends in another unit",
                   "command.result.unit");
  }
}

void RefuseKernelKeys(const v1::Job& job) {
  const auto refuse_if = [](bool is_given, const std::string& field) {
    if (is_given) throw BadInput("`" + field + "` is for kernels, not for a `command`", field);
  };
  refuse_if(job.has_launch(), "launch");
  refuse_if(!job.arguments().empty(), "arguments");
  refuse_if(!job.steps().empty(), "steps");
  refuse_if(job.verify().has_reference(), "verify.reference");
}

}  // namespace

CommandCode::CommandCode(const v1::Job& job, const Problem& problem)
    : command_(&job.command()),
      tree_(ReadTree(command_->files(), TreeContents::kVerbatim, "command.files")) {
  RefuseKernelKeys(job);
  job_checks::RequireAtMost(command_->build().size(), kMaxListItems, "commands", "command.build");
  for (int i = 0; i < command_->build().size(); ++i) {
    CheckCommandLine(command_->build(i), job_checks::ItemField("command.build", i), problem);
  }
  CheckCommandLine(command_->run(), "command.run", problem);
  CheckCommandResult(command_->result(), problem);
  CheckTimeKey(command_->result());
  job_checks::RequireLine(command_->toolkit(), "command.toolkit");
  job_checks::RequireAtMost(command_->outputs().size(), kMaxListItems, "files", "command.outputs");
  for (int i = 0; i < command_->outputs().size(); ++i) outputs_.emplace_back(job, i, problem);
  if (job.verify().disabled()) outputs_.clear();
}

bool CommandCode::has_answered() const {
  return std::ranges::any_of(
      outputs_, [](const OutputRule& rule) { return rule.is_compared() && rule.has_expected(); });
}

bool CommandCode::has_unanswered() const {
  return std::ranges::any_of(
      outputs_, [](const OutputRule& rule) { return rule.is_compared() && !rule.has_expected(); });
}

void CommandCode::Resolve(const Bindings& bindings, ResolvedConfig& resolved) const {
  resolved.run = bindings.ExpandEach(command_->run().arguments());
  resolved.result = command_->result();
  resolved.result.set_benchmark(bindings.Expand(resolved.result.benchmark()));
  if (!resolved.result.file().empty()) {
    resolved.result.set_file(bindings.Expand(resolved.result.file()));
    job_checks::RequireTreePath(resolved.result.file(), "command.result.file");
  }
  std::set<std::string> files = {resolved.result.file()};
  for (const OutputRule& rule : outputs_) {
    const std::string& file = resolved.outputs.emplace_back(rule.Resolve(bindings)).file;
    if (files.insert(file).second) continue;
    throw BadInput(job_checks::Quoted(file) + (file == resolved.result.file()
                                                   ? " holds the times, which no two runs share"
                                                   : " is listed twice"),
                   job_checks::ItemField("command.outputs", resolved.outputs.size() - 1));
  }

  ResolvedBuild& build = resolved.build;
  build.files = tree_.files;
  build.files_key = tree_.key;
  RecordDigest key;
  key.Add("files", tree_.key);
  for (const v1::CommandLine& line : command_->build()) {
    build.commands.push_back(bindings.ExpandEach(line.arguments()));
    key.Add("build", "");
    key.AddEach("argument", build.commands.back());
  }
  for (const auto& [name, value] : resolved.environment) {
    if (!build.commands.empty()) key.Add("variable", name + '=' + value);
  }
  build.key = key.FinishHex();
}

}  // namespace tunefleet
