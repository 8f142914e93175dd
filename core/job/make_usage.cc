#include <fmt/core.h>

#include <algorithm>

#include "core/identity/placeholders.h"
#include "core/job/job_model.h"
#include "core/job/job_rules.h"
#include "core/job/plan.h"

namespace tunefleet {
namespace {

// By the name of the argument.
using LengthTexts = std::map<std::string, std::string, std::less<>>;

std::string ToLiteral(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return ToCodeText(value);
  std::string literal = "'";
  for (const char c : *text) {
    if (c == '\'' || c == '\\') literal += '\\';
    literal += c;
  }
  return literal + "'";
}

// A best outlives its job's data, so each len(file) becomes a number. Where the file depends on the
// workload the number holds only for that file, and for another it divides by zero.
LengthTexts LengthTextsFor(const JobModel& model, const Values& workload) {
  Bindings bindings = model.problem.Bind({}, workload, {});
  LengthTexts texts;
  for (const FlatArgument& argument : model.problem.arguments()) {
    const auto* length = std::get_if<Scope::Length>(bindings.scope().Find(argument.short_name));
    if (length == nullptr) continue;
    std::string condition;
    for (const std::string& name : PlaceholderNames(argument.given->file())) {
      const std::optional<Scope::Binding> binding = bindings.Find(name);
      const Value* value = binding ? std::get_if<Value>(&*binding) : nullptr;
      if (value == nullptr) continue;
      condition +=
          fmt::format("{}{} == {}", condition.empty() ? "" : " and ", name, ToLiteral(*value));
    }
    texts[argument.short_name] =
        condition.empty() ? fmt::format("({})", length->count)
                          : fmt::format("({} if {} else 1 // 0)", length->count, condition);
  }
  return texts;
}

// Takes one word or other character from `text`, with the spaces before it.
std::string_view TakeToken(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  const std::string_view token = text.substr(0, std::max<std::size_t>(WordLength(text), 1));
  text.remove_prefix(token.size());
  return token;
}

std::string WithLengths(std::string_view text, const LengthTexts& lengths) {
  std::string replaced;
  while (!text.empty()) {
    const std::string_view before = text;
    if (TakeToken(text) == "len") {
      std::string_view call = text;
      const auto length = TakeToken(call) == "(" ? lengths.find(TakeToken(call)) : lengths.end();
      if (length != lengths.end() && TakeToken(call) == ")") {
        replaced += before.substr(0, before.find("len"));
        replaced += length->second;
        text = call;
        continue;
      }
    }
    replaced += before.substr(0, before.size() - text.size());
  }
  return replaced;
}

void ReplaceLengths(const LengthTexts& lengths, v1::Usage& usage) {
  const auto replace = [&](std::string& text) { text = WithLengths(text, lengths); };
  std::ranges::for_each(*usage.mutable_constraints(), replace);
  for (v1::Definition& entry : *usage.mutable_let()) replace(*entry.mutable_expression());
  for (v1::Step& step : *usage.mutable_steps()) {
    if (!step.has_launch()) continue;
    v1::Launch& launch = *step.mutable_launch();
    for (auto* extents : {launch.mutable_block(), launch.mutable_threads(), launch.mutable_grid(),
                          launch.mutable_cluster()}) {
      std::ranges::for_each(*extents, replace);
    }
    replace(*launch.mutable_shared_bytes());
  }
}

}  // namespace

v1::Usage Plan::UsageFor(const Values& workload) const {
  v1::Usage usage;
  usage.set_language(language());
  for (const PassedName& passed : model_->passed_names) {
    v1::Parameter& added = model_->problem.IsParameter(passed.name) ? *usage.add_parameters()
                                                                    : *usage.add_specialize();
    added.set_name(passed.name);
    added.set_passing(passed.passing);
  }
  *usage.mutable_constraints() = job().constraints();
  *usage.mutable_let() = job().let();
  *usage.mutable_options() = job().kernel().options();
  for (const std::string& flag : FlagsOf(job())) usage.add_flags(flag);
  if (model_->kernel) {
    for (const KernelCode::Step& step : model_->kernel->steps()) {
      v1::Step& added = *usage.add_steps();
      added.set_entry(step.entry);
      if (step.launch) *added.mutable_launch() = step.given_launch;
      for (const std::size_t index : step.arguments) {
        added.add_arguments(model_->problem.arguments()[index].name);
      }
    }
  }
  ReplaceLengths(LengthTextsFor(*model_, workload), usage);
  return usage;
}

}  // namespace tunefleet
