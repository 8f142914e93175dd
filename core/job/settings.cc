#include "core/job/settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/language/language.h"
#include "core/search/strategy.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"

namespace tunefleet {
namespace {

using job_checks::Quoted;
using job_checks::RequireAtMost;
using job_checks::RequireKnown;

void RequireDuration(bool is_given, const google::protobuf::Duration& time,
                     const std::string& field) {
  constexpr int kNanosPerSecond = 1'000'000'000;
  const bool is_well_formed = time.nanos() >= 0 && time.nanos() < kNanosPerSecond;
  const std::chrono::nanoseconds length = FromProto(time);
  if (is_given && (!is_well_formed || length.count() <= 0 || length > kMaxDuration)) {
    throw BadInput(field + " must be longer than 0 and at most a year", field);
  }
}

void RequirePositive(bool is_given, std::int64_t count, const std::string& field) {
  if (is_given && count < 1) {
    throw BadInput(fmt::format("{} must be at least 1, not {}", field, count), field);
  }
}

void CheckMeasure(const v1::Job& job) {
  const v1::Measure& measure = job.measure();
  RequireKnown(measure.cache(), "measure.cache");
  RequireKnown(measure.timer(), "measure.timer");
  RequireKnown(measure.stop(), "measure.stop");
  RequireDuration(measure.has_timeout(), measure.timeout(), "measure.timeout");
  RequireDuration(measure.has_compile_timeout(), measure.compile_timeout(),
                  "measure.compile_timeout");
  RequireDuration(measure.has_max_time(), measure.max_time(), "measure.max_time");
  RequirePositive(measure.has_samples(), measure.samples(), "measure.samples");
  RequireAtMost(measure.samples(), kMaxSamples, "samples", "measure.samples");
  if (measure.has_precision() && !(measure.precision() > 0 && measure.precision() < 1)) {
    throw BadInput("measure.precision is a share of the median between 0 and 1, such as 0.01",
                   "measure.precision");
  }
  if (measure.has_samples() && measure.stop() != v1::STOPPING_RULE_UNSPECIFIED &&
      measure.stop() != v1::STOPPING_RULE_COUNT) {
    throw BadInput("measure.samples is for `stop: count`", "measure.samples");
  }
  if (measure.timer() == v1::TIMER_RETURNED && !IsHostLanguage(job.kernel().language())) {
    throw BadInput("only a host kernel can return its time", "measure.timer");
  }
}

void CheckSearch(const v1::Search& search) {
  RequireKnown(search.level(), "search.level");
  RequirePositive(search.has_max_trials(), search.max_trials(), "search.max_trials");
  RequirePositive(search.has_max_configs(), search.max_configs(), "search.max_configs");
  RequirePositive(search.has_patience(), search.patience(), "search.patience");
  RequireDuration(search.has_max_time(), search.max_time(), "search.max_time");
  job_checks::RequireLine(search.strategy(), "search.strategy");
  RequireAtMost(search.options().size(), kMaxListItems, "options", "search.options");
  Values options;
  for (const auto& [name, value] : search.options()) {
    job_checks::RequireLine(name, "search.options");
    options[name] = job_checks::PassableValue(value, "search.options." + name);
  }
  ValidateStrategy(search.strategy(), options);
}

// With `at_most` or `max_configs`, all of a target's searches are open at once.
void CheckJointSearch(const v1::Job& job, const Problem& problem) {
  constexpr std::size_t kMaxJointSearches = 256;
  const bool is_cover = job.winner() == v1::WINNER_AT_MOST;
  RequirePositive(is_cover, job.at_most(), "winner.at_most");
  if (!is_cover && job.at_most() != 0) throw BadInput("at_most needs WINNER_AT_MOST", "winner");
  if (is_cover && job.has_second_objective()) {
    throw BadInput(
        "`winner: {at_most: K}` takes one objective; put a limit on the other in `require`",
        "winner");
  }
  if ((is_cover || job.search().has_max_configs()) && problem.groups().size() > kMaxJointSearches) {
    const char* field = is_cover ? "winner.at_most" : "search.max_configs";
    throw BadInput(fmt::format("{} is for at most {} searches on a target, and this job has {} "
                               "(workloads times specializations)",
                               field, kMaxJointSearches, problem.groups().size()),
                   field);
  }
}

void CheckEnvironment(const v1::Job& job, const Problem& problem) {
  if (job.environment().empty()) return;
  // A variable such as LD_PRELOAD runs native code, which only these jobs need leave for.
  if (!job.has_command() && !IsHostLanguage(job.kernel().language()) &&
      !IsHostLanguage(job.verify().reference().kernel().language())) {
    throw BadInput("`environment` is for host code and commands", "environment");
  }
  RequireAtMost(job.environment().size(), kMaxListItems, "variables", "environment");
  for (const auto& [name, value] : job.environment()) {
    job_checks::RequireLine(name, "environment");
    if (name.empty() || name.find('=') != std::string::npos) {
      throw BadInput(Quoted(name) + " cannot be the name of a variable", "environment." + name);
    }
    problem.RequireTemplate(value, "environment." + name);
  }
}

void CheckTuneOnMiss(const v1::TuneOnMiss& tune, const Problem& problem) {
  RequirePositive(tune.has_max_per_hour(), tune.max_per_hour(), "tune_on_miss.max_per_hour");
  const Values& workload = problem.groups().front().workloads.front();
  for (const auto& [name, bounds] : tune.bounds()) {
    const std::string field = "tune_on_miss.bounds." + name;
    if (!workload.contains(name)) {
      std::vector<std::string> known;
      for (const auto& entry : workload) known.push_back(entry.first);
      job_checks::RefuseUnknown("workload value", name, known, field);
    }
    const auto low = AsNumber(job_checks::PassableValue(bounds.low(), field));
    const auto high = AsNumber(job_checks::PassableValue(bounds.high(), field));
    if (!low || !high || *low > *high) {
      throw BadInput(fmt::format("the bounds of \"{}\" must be numbers, the lower first", name),
                     field);
    }
  }
}

// The buffer whose memory it is. A circle of `same_as` is refused later.
const FlatArgument& OwnerOf(const FlatArgument& argument, const std::vector<FlatArgument>& all) {
  const FlatArgument* owner = &argument;
  for (std::size_t depth = 0; depth < all.size() && !owner->given->same_as().empty(); ++depth) {
    owner =
        &all[FindArgument(all, owner->given->same_as(), owner->field + ".same_as", owner->parent)];
  }
  return *owner;
}

}  // namespace

void CheckSettings(const v1::Job& job, const Problem& problem) {
  for (const auto& [text, field] : {std::pair{&job.name(), "name"}, {&job.profile(), "profile"}}) {
    RequireAtMost(text->size(), kMaxNameBytes, "bytes in a name", field);
    job_checks::RequireLine(*text, field);
  }
  RequireAtMost(job.targets().size(), kMaxListItems, "targets", "targets");
  for (const std::string& pattern : job.targets()) {
    job_checks::RequireLine(pattern, "targets");
    if (pattern.empty())
      throw BadInput("a target's pattern is empty; \"*\" matches all", "targets");
  }
  CheckEnvironment(job, problem);
  CheckMeasure(job);
  CheckSearch(job.search());
  CheckJointSearch(job, problem);
  CheckTuneOnMiss(job.tune_on_miss(), problem);
}

void CheckVerify(const v1::Job& job, const Problem& problem) {
  const v1::Verify& verify = job.verify();
  job_checks::RequireTolerance(verify.rtol(), "verify.rtol");
  job_checks::RequireTolerance(verify.atol(), "verify.atol");
  const auto ways = {verify.disabled(), verify.has_reference(), !verify.expected().empty()};
  if (std::ranges::count(ways, true) > 1) {
    throw BadInput("verify against a `reference`, against `expected` files or not at all: only one",
                   "verify");
  }
  std::vector<std::string> outputs;
  for (const FlatArgument& argument : problem.arguments()) {
    const v1::Access access = argument.given->access();
    if (access != v1::ACCESS_WRITE && access != v1::ACCESS_READ_WRITE) continue;
    for (const FlatArgument* each : {&argument, &OwnerOf(argument, problem.arguments())}) {
      // One of its names, so that no second file is silently ignored.
      outputs.push_back(verify.expected().contains(each->name) ? each->name : each->short_name);
    }
  }
  for (const v1::CommandOutput& output : job.command().outputs()) outputs.push_back(output.file());
  for (const auto& [name, path] : verify.expected()) {
    const std::string field = "verify.expected." + name;
    if (std::ranges::count(outputs, name) == 0) {
      job_checks::RefuseUnknown(job.has_command()
                                    ? "output (a file in `command.outputs`)"
                                    : "output (an argument with `access: write` or `read_write`)",
                                name, outputs, field);
    }
    problem.RequireTemplate(path, field);
  }
}

std::optional<Values> ReadBaseline(const v1::Job& job, const Problem& problem) {
  if (job.baseline().empty()) return std::nullopt;
  Values baseline;
  for (const auto& [name, value] : job.baseline()) {
    if (!problem.IsParameter(name)) {
      std::vector<std::string> known;
      for (const Parameter& parameter : problem.parameters()) known.push_back(parameter.name);
      job_checks::RefuseUnknown("parameter", name, known, "baseline." + name);
    }
    baseline[name] = job_checks::PassableValue(value, "baseline." + name);
  }
  for (const Parameter& parameter : problem.parameters()) {
    const auto given = baseline.find(parameter.name);
    if (given == baseline.end()) {
      throw BadInput("the baseline lacks a value for " + Quoted(parameter.name), "baseline");
    }
    if (std::ranges::count(parameter.values, given->second) == 0) {
      throw BadInput(
          fmt::format("the baseline has {}={}, which is not among that parameter's values",
                      parameter.name, ToText(given->second)),
          "baseline." + parameter.name);
    }
  }
  return baseline;
}

}  // namespace tunefleet
