#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>

#include "client/connection/lookup_client.h"
#include "client/exports/bests_header.h"
#include "client/exports/gzip.h"
#include "client/exports/vllm_configs.h"
#include "client/exports/workloads_header.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/job_choice.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/lookup_defaults.h"
#include "client/tunectl/subcommands.h"
#include "client/tunectl/trial_export.h"
#include "core/base/pattern.h"
#include "core/lookup/bests_json.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"
#include "platform/system/file.h"

namespace tunefleet::client {
namespace {

struct ExportFlags {
  std::vector<std::string> kernels;
  BestFlags which;  // Without the kernel.
  std::string format;
  std::string output;
};

BestQuery QueryOf(const ExportFlags& flags, const std::string& kernel) {
  BestFlags which = flags.which;
  which.kernel = kernel;
  return BestQuery(which);
}

// With `any_workload`, the query's workload is left to the caller.
BestSet ListCovered(BestQuery query, bool any_kernel, bool any_workload, Context& context) {
  if (any_workload) query.workload.clear();
  const v1::ListBestsResponse all =
      LookupClient(context.Connect())
          .ListBestsAndRules(any_kernel ? v1::ListBestsRequest()
                                        : query.MakeRequest<v1::ListBestsRequest>());
  BestSet set;
  std::set<std::string> kernels;
  std::set<std::string> names;
  for (const v1::Best& best : all.bests()) {
    if (!query.Covers(KeyOfBest(best))) continue;
    set.bests.push_back(best);
    kernels.insert(best.kernel_hash());
    names.insert(best.job_name());
  }
  // A version without a best here may still be the one that a name means.
  const auto has_name = [&](const v1::Series& series) {
    return names.contains(series.rules().name());
  };
  for (const v1::KernelRules& rules : all.rules()) {
    if (kernels.contains(rules.kernel_hash()) || std::ranges::any_of(rules.series(), has_name)) {
      set.rules.push_back(rules);
    }
  }
  if (!set.bests.empty()) return set;
  const bool has_others = !all.bests().empty();
  throw Error(Error::Code::kNotFound,
              fmt::format("there is no best{}{}", any_kernel ? "" : " for " + query.KernelText(),
                          has_others ? " with this device, toolkit, workload and profile" : ""));
}

std::string ExportedJson(const ExportFlags& flags, Context& context) {
  if (flags.kernels.empty()) {
    return BestsToJson(ListCovered(QueryOf(flags, "any"), true, false, context));
  }
  std::vector<BestQuery> queries;
  queries.reserve(flags.kernels.size());
  for (const std::string& kernel : flags.kernels) queries.push_back(QueryOf(flags, kernel));
  // One kernel may be named in several ways. It is then for none of them in particular.
  BestSet all;
  std::set<std::int64_t> ids;
  for (const BestQuery& query : queries) {
    BestSet set = ListCovered(query, false, false, context);
    for (v1::Best& best : set.bests) {
      if (ids.insert(best.id()).second) all.bests.push_back(std::move(best));
    }
    for (v1::KernelRules& rules : set.rules) {
      const auto known =
          std::ranges::find(all.rules, rules.kernel_hash(), &v1::KernelRules::kernel_hash);
      if (known == all.rules.end()) {
        all.rules.push_back(std::move(rules));
      } else {
        known->clear_asker();
      }
    }
  }
  return BestsToJson(all);
}

std::string ExportedHeader(const ExportFlags& flags, Context& context) {
  const BestQuery query = QueryOf(flags, flags.kernels.front());
  const BestSet set = ListCovered(query, false, true, context);
  const TargetTest is_meant = std::bind_front(&BestQuery::CoversTarget, &query);
  ChosenWorkload workload = ChooseWorkload(query, set.bests);
  if (workload.left_open.empty()) return BestsHeader(set, workload.values, query.profile, is_meant);
  std::erase_if(workload.values,
                [&](const auto& entry) { return !query.workload.contains(entry.first); });
  return WorkloadsHeader(set, workload.values, query.profile, is_meant);
}

std::string TrialsFile(const ExportFlags& flags, ExportFormat format, Context& context) {
  if (flags.kernels.size() != 1) {
    throw BadInput("this format is for the trials of one job; give its ID or its job file");
  }
  if (!flags.which.profile.empty()) throw BadInput("--profile is for bests; trials have none");
  return ExportedTrials(JobNamedBy(flags.kernels.front(), context), format, QueryOf(flags, "any"),
                        context);
}

std::string ExportedFile(const ExportFlags& flags, Context& context) {
  const std::optional<ExportFormat> format = ChooseExportFormat(flags.format, flags.output);
  const bool is_header = format == ExportFormat::kHeader;
  if ((is_header || format == ExportFormat::kCsv) && context.json && flags.output.empty()) {
    throw BadInput(fmt::format("{} is not JSON; leave out --json, or give --output",
                               is_header ? "a header" : "CSV"));
  }
  const bool is_id = flags.kernels.size() == 1 && AsJobId(flags.kernels.front());
  if (MatchesPattern("*.gz", flags.output)) {
    if (format ? !HoldsTrials(*format) : !is_id) {
      throw BadInput(
          "bests are not compressed; leave out the .gz, or for trials add --format t4 or csv");
    }
    return Gzipped(TrialsFile(flags, format.value_or(ExportFormat::kT4), context));
  }
  if (format && HoldsTrials(*format)) return TrialsFile(flags, *format, context);
  if (format == ExportFormat::kVllm) {
    if (flags.kernels.size() != 1) throw BadInput("vLLM's file is of one kernel; name it");
    return VllmConfigs(
        ListCovered(QueryOf(flags, flags.kernels.front()), false, false, context).bests);
  }
  if (is_header && flags.kernels.size() != 1) throw BadInput("a header is of one kernel; name it");
  if (is_header) return ExportedHeader(flags, context);
  try {
    return ExportedJson(flags, context);
  } catch (const Error& error) {
    // A number is a job's name as long as that name has a best, and otherwise a job's ID.
    if (error.code() != Error::Code::kNotFound || format || !is_id) throw;
  }
  return TrialsFile(flags, ExportFormat::kT4, context);
}

int RunExport(const ExportFlags& flags, Context& context) {
  const std::string text = ExportedFile(flags, context);
  if (flags.output.empty()) {
    std::fwrite(text.data(), 1, text.size(), stdout);  // Print would change a string's bytes.
    return kExitDone;
  }
  // A program may be reading the old file. A link, a pipe or a device must stay what it is.
  const auto type = std::filesystem::symlink_status(flags.output).type();
  if (type == std::filesystem::file_type::regular ||
      type == std::filesystem::file_type::not_found) {
    WriteFileAtomically(flags.output, text);
  } else {
    WriteFile(flags.output, text);
  }
  if (context.json) PrintJson(Json::Object().Set("output", flags.output));
  return kExitDone;
}

}  // namespace

void DeclareExport(Command& command, Context& context) {
  const auto flags = std::make_shared<ExportFlags>();
  command
      .Positional("ID|JOB|HASH|NAME", flags->kernels,
                  "A job's ID, for its trials; or job files, kernel hashes or jobs' names, for "
                  "their bests (default: the bests of all kernels)")
      .required = false;
  command
      .Option("--format", "FORMAT", flags->format,
              "For trials t4, kernel-tuner or csv; for bests json, which libtunefleet loads, "
              "header or vllm (default: by --output's extension, else t4 or json)")
      .Suggest({"t4", "kernel-tuner", "csv", "json", "header", "vllm"});
  command.Option("--output", "FILE", flags->output,
                 "Where to write; trials are gzipped if it ends in .gz (default: stdout)");
  BestFlags& which = flags->which;
  command.Option("--workload", "NAME=VALUE", which.workload,
                 "A value of the workload (repeatable; a header has these built in)");
  command.Option("--device", "NAME", which.device, "A device's name, or a pattern with *");
  command.Option("--toolkit", "NAME", which.toolkit, "A toolkit's name, or a pattern");
  command.Option("--profile", "NAME", which.profile, "The profile (default: the job file's)");
  command.OnRun([flags, &context] { return RunExport(*flags, context); });
}

}  // namespace tunefleet::client
