#include "core/job/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/base/suggestion.h"
#include "core/identity/placeholders.h"
#include "core/job/first_space.h"
#include "core/job/flat_arguments.h"
#include "core/job/macro_scan.h"
#include "core/job/passing.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

constexpr int kConfigsSampledForBlocks = 200;

using WordSet = std::set<std::string_view>;

// Of every string and bytes field at any depth. The words point into `message`.
void AddWordsOfField(const google::protobuf::Message& message,
                     const google::protobuf::FieldDescriptor& field, WordSet& words) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const bool is_list = field.is_repeated();
  for (int i = 0; i < (is_list ? reflection.FieldSize(message, &field) : 1); ++i) {
    if (field.cpp_type() == google::protobuf::FieldDescriptor::CPPTYPE_STRING) {
      std::string unused;  // Only a cord is copied here, and our messages have none.
      const std::string& text =
          is_list ? reflection.GetRepeatedStringReference(message, &field, i, &unused)
                  : reflection.GetStringReference(message, &field, &unused);
      ForEachWord(text, [&words](std::string_view word) { words.insert(word); });
    } else if (field.message_type() != nullptr) {
      const auto& part = is_list ? reflection.GetRepeatedMessage(message, &field, i)
                                 : reflection.GetMessage(message, &field);
      std::vector<const google::protobuf::FieldDescriptor*> fields;
      part.GetReflection()->ListFields(part, &fields);
      for (const auto* inner : fields) AddWordsOfField(part, *inner, words);
    }
  }
}

WordSet WordsThatShapeRuns(const v1::Job& job) {
  WordSet words;
  for (const char* name : {"kernel", "command", "let", "launch", "arguments", "steps"}) {
    AddWordsOfField(job, *v1::Job::descriptor()->FindFieldByName(name), words);
  }
  for (const auto& [name, value] : job.environment()) {
    ForEachWord(value, [&words](std::string_view word) { words.insert(word); });
  }
  return words;
}

std::vector<std::string> NamesPassedAsMacros(const Plan& plan) {
  std::vector<std::string> entries = {plan.job().kernel().entry()};
  for (const v1::Step& step : plan.job().steps()) entries.push_back(step.entry());
  std::vector<std::string> names;
  for (const PassedName& passed : PassedNames(plan.job(), plan.language(), entries)) {
    if (passed.passing == v1::PASSING_MACRO) names.push_back(passed.name);
  }
  return names;
}

std::string FieldOfAxis(const v1::Job& job, const std::string& name) {
  const bool is_parameter = std::ranges::count(job.parameters(), name, &v1::Parameter::name) > 0;
  return (is_parameter ? "parameters." : "specialize.") + name;
}

void WarnOfNoOutput(const Plan& plan, std::vector<Warning>& warnings) {
  const v1::Job& job = plan.job();
  const auto is_unmarked_buffer = [](const FlatArgument& argument) {
    return IsBuffer(*argument.given) && argument.given->access() == v1::ACCESS_UNSPECIFIED;
  };
  if (plan.verification() != v1::VERIFICATION_NONE || job.verify().disabled() ||
      std::ranges::none_of(FlattenArguments(job), is_unmarked_buffer)) {
    return;
  }
  warnings.push_back({"arguments",
                      "no output is compared, so a config that computes nonsense can win; give "
                      "each output `access: write` or `read_write`, or say `verify: false`"});
}

void WarnOfUnusedParameters(const Plan& plan, const MacroScan& macros,
                            std::vector<Warning>& warnings) {
  const v1::Job& job = plan.job();
  const WordSet used = WordsThatShapeRuns(job);
  std::vector<std::string> candidates;
  for (const std::string& name : macros.tested) {
    if (std::ranges::count(job.parameters(), name, &v1::Parameter::name) == 0) {
      candidates.push_back(name);
    }
  }
  for (const v1::Parameter& parameter : job.parameters()) {
    const std::string& name = parameter.name();
    // Fortran finds a constant whatever its case.
    const bool may_be_unseen = parameter.passing() == v1::PASSING_DEVICE_SETTING ||
                               (parameter.passing() == v1::PASSING_CONSTEXPR &&
                                LanguageNamed(plan.language()).is_fortran());
    if (std::ranges::count(LanguageNamed(plan.language()).compiler_parameters, name) > 0) continue;
    if (parameter.values_size() < 2 || may_be_unseen || used.contains(name)) continue;
    warnings.push_back({"parameters." + name,
                        fmt::format("neither the code nor its launch names the parameter \"{}\", "
                                    "so its values may all run alike{}",
                                    name, DidYouMean(name, candidates))});
  }
}

void WarnOfRedefinitions(const Plan& plan, const MacroScan& macros,
                         std::vector<Warning>& warnings) {
  const std::vector<std::string> names = NamesPassedAsMacros(plan);
  const bool poses_as_kernel_tuner =
      std::ranges::count(names, kKernelTunerMacro) > 0 ||
      std::ranges::any_of(plan.job().kernel().options(), [](const std::string& option) {
        return option.find(kKernelTunerMacro) != std::string::npos;
      });
  for (const std::string& name : names) {
    const auto found = macros.defined.find(name);
    if (found == macros.defined.end()) continue;
    const MacroScan::Definition& definition = found->second;
    if (definition.unless_kernel_tuner && poses_as_kernel_tuner) continue;
    warnings.push_back(
        {FieldOfAxis(plan.job(), name),
         fmt::format("{}:{} defines \"{}\" again, which overrides the job's value; {}",
                     definition.path, definition.line, name,
                     definition.unless_kernel_tuner
                         ? fmt::format("add -D{} to the kernel's `options`", kKernelTunerMacro)
                         : fmt::format("put that line inside `#ifndef {}`", name))});
  }
}

std::string ProductOfBlock(const v1::Launch& launch) {
  std::vector<std::string> factors;
  for (const std::string& extent : launch.block()) {
    factors.push_back(WordLength(extent) == extent.size() ? extent : '(' + extent + ')');
  }
  return fmt::format("{}", fmt::join(factors, " * "));
}

// Kernel Tuner leaves such configs out by itself, so its users' constraints lack this one.
void WarnOfLargeBlocks(const Plan& plan, std::vector<Warning>& warnings) {
  const v1::Job& job = plan.job();
  const auto names_limit = [](const std::string& text) {
    return text.find("device.max_threads") != std::string::npos;
  };
  if (job.launch().block().empty() || std::ranges::any_of(job.constraints(), names_limit)) return;
  const Values& limits = TypicalGpuLimits();
  const Values thread_limit = {*limits.find("max_threads")};
  const WorkloadGroup& group = plan.groups().front();
  int too_large = 0;
  std::uint64_t tried = 0;
  try {
    const Space space = plan.SpaceFor(group, limits);
    const bool takes_all = space.size() <= kConfigsSampledForBlocks;
    Random random(0);
    for (; tried < (takes_all ? space.size() : kConfigsSampledForBlocks); ++tried) {
      const Values config = space.ConfigOf(takes_all ? space.At(tried) : space.Sample(random));
      const ResolvedConfig resolved = plan.Resolve(config, group.workloads.front(), limits);
      if (FindExceededLimit(resolved, thread_limit)) ++too_large;
    }
  } catch (const Error&) {
    return;  // The limits are only a guess, and a config's own fault is its trial's to report.
  }
  if (too_large == 0) return;
  warnings.push_back(
      {"launch",
       fmt::format("about {:.0f}% of the configs have blocks of over {} threads, which few GPUs "
                   "take; to spend no trials on them, add the constraint `{} <= "
                   "device.max_threads`",
                   std::max(1.0, 100.0 * too_large / static_cast<double>(tried)),
                   ToText(thread_limit.begin()->second), ProductOfBlock(job.launch()))});
}

}  // namespace

std::vector<Warning> WarningsFor(const Plan& plan) {
  std::vector<Warning> warnings;
  MacroScan macros;
  for (const v1::SourceFile& file : plan.job().kernel().files()) {
    macros.Add(file.path(), file.content());
  }
  WarnOfNoOutput(plan, warnings);
  WarnOfUnusedParameters(plan, macros, warnings);
  WarnOfRedefinitions(plan, macros, warnings);
  WarnOfLargeBlocks(plan, warnings);
  return warnings;
}

std::vector<Warning> SuspectsOfCompileError(const Plan& plan) {
  std::vector<Warning> suspects;
  std::set<std::string> arguments;
  for (const FlatArgument& argument : FlattenArguments(plan.job())) {
    arguments.insert(argument.given->name());
  }
  for (const std::string& name : NamesPassedAsMacros(plan)) {
    if (!arguments.contains(name)) continue;
    suspects.push_back(
        {FieldOfAxis(plan.job(), name),
         fmt::format("\"{0}\" is a macro, and also an argument's name; if the code gets it as an "
                     "argument, write `{0}: {{values: [...], as: none}}`",
                     name)});
  }
  return suspects;
}

}  // namespace tunefleet
