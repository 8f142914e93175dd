#include "core/job/job_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/identity/kernel_hash.h"
#include "core/identity/plain_code.h"
#include "core/job/checks.h"
#include "core/job/job_rules.h"
#include "core/job/limits.h"
#include "core/job/settings.h"
#include "core/job/unresolved_fields.h"
#include "core/language/language.h"

namespace tunefleet {
namespace {

v1::Job WithinSizeLimits(v1::Job job) {
  if (job.code_case() == v1::Job::CODE_NOT_SET) {
    throw BadInput(
        "a job needs a `kernel`, such as `kernel: {file: gemm.cu, entry: gemm}`, or a "
        "`command`");
  }
  CheckSourceSize(job);
  job_checks::RequireAtMost(job.ByteSizeLong(), kMaxJobBytes, "bytes in the job", "");
  return job;
}

bool HasAnswerFor(const JobModel& model, std::size_t position) {
  const v1::Verify& verify = model.job.verify();
  const FlatArgument& argument = model.problem.arguments()[position];
  if (model.reference) {
    return std::ranges::count(model.reference->steps().front().arguments, position) > 0 ||
           model.reference->HasSymbolFor(position) ||
           (argument.parent && HasAnswerFor(model, *argument.parent));
  }
  return argument.given->compare() != v1::COMPARE_NONE &&
         (verify.expected().contains(argument.name) ||
          verify.expected().contains(argument.short_name));
}

v1::Verification VerificationOf(const JobModel& model) {
  const bool has_files = !model.job.verify().expected().empty();
  if (model.command ? model.command->has_answered() : model.arguments.has_answered()) {
    return has_files ? v1::VERIFICATION_EXPECTED : v1::VERIFICATION_REFERENCE;
  }
  if (model.reference || has_files) {
    throw BadInput(model.command ? "there is no output to verify: each has `compare: none`"
                                 : "there is no output to verify: mark one with `access: write`",
                   "verify");
  }
  return model.compares_with_baseline ? v1::VERIFICATION_BASELINE : v1::VERIFICATION_NONE;
}

std::vector<std::string> PermissionsOf(const v1::Job& job) {
  std::vector<std::string> permissions;
  if (job.has_command()) permissions.emplace_back("command");
  const auto runs_on_node = [](const v1::Kernel& kernel) {
    return IsHostLanguage(kernel.language()) || LanguageNamed(kernel.language()).is_jit;
  };
  if (runs_on_node(job.kernel()) || runs_on_node(job.verify().reference().kernel())) {
    permissions.emplace_back("cpu");
  }
  if (std::ranges::count(job.parameters(), v1::PASSING_DEVICE_SETTING, &v1::Parameter::passing) >
      0) {
    permissions.emplace_back("device_settings");
  }
  return permissions;
}

}  // namespace

JobModel::JobModel(v1::Job given)
    : job(WithinSizeLimits(std::move(given))), problem(job), scoring(job, problem) {
  if (job.has_command()) {
    command.emplace(job, problem);
    passed_names = PassedNames(job, "", {});
  } else {
    kernel = KernelCode::OfJob(job, problem);
    passed_names = kernel->passed_names();
  }
  kernel_hash = KernelHash(job);
  CheckPassing(job);
  CheckVerify(job, problem);
  if (job.verify().has_reference()) reference = KernelCode::OfReference(job, problem);
  arguments = ArgumentList(job, problem,
                           [&](std::size_t position) { return HasAnswerFor(*this, position); });
  compares_with_baseline = command ? command->has_unanswered() : arguments.has_unanswered();
  verification = VerificationOf(*this);
  baseline = ReadBaseline(job, problem);
  CheckSettings(job, problem);
  permissions = PermissionsOf(job);
  const v1::Job plain = WithoutLayout(job);
  code_key = KernelHash(plain);
  if (reference) reference_code_key = KernelHash(plain.verify().reference().kernel());
  key_of_unresolved_fields = KeyOfUnresolvedFields(plain);
  name = NameOfJob(job);
  const std::string& metric = scoring.objective(0).metric();
  profiles = {job.profile().empty() ? metric : job.profile()};
  // A profile of the job's own keeps both of its ends apart from other jobs' bests.
  if (job.has_second_objective()) {
    profiles.push_back((profiles[0] == metric ? "" : profiles[0] + ".") +
                       scoring.objective(1).metric());
  }
}

Bindings JobModel::Bind(const Values& config, const Values& workload, const Values& limits) const {
  const auto is_parameter = [&](const std::string& key) { return problem.IsParameter(key); };
  if (config.size() != problem.parameters().size() ||
      !std::ranges::all_of(std::views::keys(config), is_parameter)) {
    throw BadInput(fmt::format("the config {} does not have the job's parameters",
                               job_checks::Quoted(ToText(config))));
  }
  const Values& first = problem.groups().front().workloads.front();
  if (!std::ranges::equal(std::views::keys(workload), std::views::keys(first))) {
    throw BadInput(fmt::format("the workload {} does not have the job's names",
                               job_checks::Quoted(ToText(workload))));
  }
  for (const Values* values : {&config, &workload}) {
    for (const auto& [key, value] : *values) job_checks::RequirePassable(value, key);
  }
  return problem.Bind(config, workload, limits);
}

ResolvedConfig JobModel::ResolveRun(const std::optional<KernelCode>& code, const Values& config,
                                    const Bindings& bindings) const {
  ResolvedConfig resolved;
  for (const auto& [variable, value] : job.environment()) {
    resolved.environment[variable] = bindings.Expand(value);
  }
  resolved.device_settings = DeviceSettingsOf(passed_names, config);
  if (!code) {
    command.value().Resolve(bindings, resolved);
    return resolved;
  }
  for (ResolvedArgument& argument :
       arguments.Resolve(bindings, LanguageNamed(code->kernel().language()))) {
    if (!code->HasSymbolFor(resolved.arguments.size())) argument.symbol.clear();
    resolved.arguments.push_back(std::move(argument));
  }
  resolved.steps = code->ResolveSteps(bindings);
  return resolved;
}

}  // namespace tunefleet
