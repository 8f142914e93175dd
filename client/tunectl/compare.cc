#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <set>

#include "client/compare/output.h"
#include "client/compare/sides.h"
#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/tunectl/best_query.h"
#include "client/tunectl/job_report.h"
#include "client/tunectl/subcommands.h"
#include "core/wire/values.h"
#include "platform/flags/program.h"

namespace tunefleet::client {
namespace {

struct CompareFlags {
  std::string before;
  std::optional<std::string> after;
  std::vector<std::string> devices;
  std::vector<std::string> toolkits;
  std::vector<std::string> workload;
  std::string profile;
  std::string threshold = "5";
};

double ReadThreshold(std::string_view text) {
  const std::string_view number = text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
  double percent = -1;
  const char* end = number.data() + number.size();
  if (std::from_chars(number.data(), end, percent).ptr != end || !std::isfinite(percent) ||
      percent < 0) {
    throw BadInput(fmt::format("--threshold \"{}\": write a percentage, as in 5 or 2.5%", text));
  }
  return percent / 100;
}

BestFlags FlagsOfSide(const CompareFlags& flags, bool is_new) {
  const auto pick = [&](const std::vector<std::string>& values, const char* flag) -> std::string {
    if (values.size() > 2) {
      throw BadInput(fmt::format("give {} once for both sides, or twice: old, then new", flag));
    }
    if (values.empty()) return "";
    return is_new ? values.back() : values.front();
  };
  return {.kernel = is_new ? flags.after.value_or(flags.before) : flags.before,
          .workload = flags.workload,
          .device = pick(flags.devices, "--device"),
          .toolkit = pick(flags.toolkits, "--toolkit"),
          .profile = flags.profile};
}

// Says so if `flags` leave nothing of it.
std::vector<SideResult> ReadSide(const BestFlags& flags, const char* side, Context& context) {
  if (flags.kernel.ends_with(".gz")) {
    throw BadInput(flags.kernel + " is not a job; `tunectl report` shows recordings side by side");
  }
  const BestQuery query(flags);
  TuningClient client(context.Connect());
  const std::optional<std::int64_t> id = AsJobId(flags.kernel);
  std::vector<SideResult> results =
      id ? ResultsOfJob(client, *id) : ResultsOfBests(client, query.ListServed(context.Connect()));
  if (results.empty() && !id && query.MayMeanFolder()) {
    BestFlags of_folder = flags;
    of_folder.kernel += '/';
    return ReadSide(of_folder, side, context);
  }

  std::set<std::string> targets;
  std::erase_if(results, [&](const SideResult& result) {
    targets.insert(PlaceText({}, result.device, result.toolkit));
    v1::BestKey key;
    key.set_device(result.device);
    key.set_toolkit(result.toolkit);
    key.set_profile(result.profile);
    *key.mutable_workload() = ToProto(result.workload);
    return !query.Covers(key);
  });
  const std::string subject = id ? fmt::format("job {}", *id) : query.KernelText();
  if (targets.empty()) {
    Remark(fmt::format("The {} side is empty: there is no best for {}.", side, subject));
  } else if (results.empty()) {
    Remark(
        fmt::format("The {} side is empty: nothing of {} has this device, toolkit, workload and "
                    "profile. Its targets are:\n  {}",
                    side, subject, fmt::join(targets, "\n  ")));
  }
  std::set<std::string> versions;
  std::set<std::string> keys;
  for (const SideResult& result : results) {
    versions.insert(result.kernel_hash);
    keys.insert(PlaceText(result.workload, result.device, result.toolkit) + result.profile);
  }
  if (versions.size() > 1) {
    throw BadInput(fmt::format("{} has several kernel hashes; name one, or a job's ID:\n  {}",
                               subject, fmt::join(versions, "\n  ")));
  }
  if (!id && keys.size() < results.size()) {
    throw BadInput(subject + " is tuned for several problems; name a job by its file, name or ID");
  }
  return results;
}

int RunCompare(const CompareFlags& flags, Context& context) {
  const double threshold = ReadThreshold(flags.threshold);
  const BestFlags old_flags = FlagsOfSide(flags, /*is_new=*/false);
  const BestFlags new_flags = FlagsOfSide(flags, /*is_new=*/true);
  if (!flags.after && old_flags.device == new_flags.device &&
      old_flags.toolkit == new_flags.toolkit) {
    throw BadInput("name a second job or kernel, or give two values of --toolkit or of --device");
  }
  std::vector<SideResult> before = ReadSide(old_flags, "old", context);
  std::vector<SideResult> after = ReadSide(new_flags, "new", context);
  if (!flags.after) {
    // Patterns may overlap, and a target that is set against itself would always pass.
    std::set<std::pair<std::string, std::string>> old_targets;
    for (const SideResult& old : before) old_targets.emplace(old.device, old.toolkit);
    for (const SideResult& result : after) {
      if (!old_targets.contains({result.device, result.toolkit})) continue;
      throw BadInput(fmt::format("{} is on both sides; narrow --toolkit or --device",
                                 PlaceText({}, result.device, result.toolkit)));
    }
  }

  const Comparison comparison = Compare(before, after, threshold);
  if (context.json) {
    PrintJson(ComparisonJson(comparison));
  } else {
    Print(ComparisonText(comparison));
  }
  return comparison.passed() ? kExitDone : kExitFailed;
}

}  // namespace

void DeclareCompare(Command& command, Context& context) {
  const auto flags = std::make_shared<CompareFlags>();
  command.Positional("OLD", flags->before,
                     "A job's ID; or a job file, kernel hash or job's name, for its stored bests");
  command.Positional("NEW", flags->after, "Likewise (default: OLD, on another toolkit or device)");
  command.Option("--toolkit", "NAME", flags->toolkits,
                 "A toolkit or a pattern with *: once for both sides, or twice for old and new");
  command.Option("--device", "NAME", flags->devices, "A device or a pattern, likewise");
  command.Option("--workload", "NAME=VALUE", flags->workload,
                 "Only workloads with this value (repeatable)");
  command.Option("--profile", "NAME", flags->profile,
                 "Only this profile (default: the job file's)");
  command.Option("--threshold", "PERCENT", flags->threshold,
                 "The slowdown to allow beyond the confidence intervals (default: 5)");
  command.SetNotes(
      "Exit status 1: something is slower, the new side lacks a winner, or nothing was compared.");
  command.OnRun([flags, &context] { return RunCompare(*flags, context); });
}

}  // namespace tunefleet::client
