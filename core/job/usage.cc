#include "core/job/usage.h"

#include <algorithm>

#include "core/job/bindings.h"
#include "core/job/launch_rule.h"
#include "core/job/passing.h"

namespace tunefleet {

struct UsageRules::State {
  struct Step {
    std::string entry;
    std::optional<LaunchRule> launch;
  };

  std::string language;
  LetList let;
  std::vector<Formula> constraints;
  std::vector<Step> steps;
  std::vector<std::string> options;
  std::vector<PassedName> passed_names;
};

UsageRules::UsageRules(const v1::Usage& usage) {
  auto state = std::make_shared<State>();
  state->language = usage.language();
  state->let =
      std::make_shared<const std::vector<NamedExpression>>(ParseDefinitions(usage.let(), "let"));
  for (const std::string& text : usage.constraints()) {
    state->constraints.emplace_back(Expression(text, "constraints", "constraint"), state->let);
  }
  for (const v1::Step& step : usage.steps()) {
    State::Step& added = state->steps.emplace_back();
    added.entry = step.entry();
    if (step.has_launch()) added.launch.emplace(step.launch(), state->let, "launch");
  }
  state->options.assign(usage.options().begin(), usage.options().end());
  for (const auto* axes : {&usage.specialize(), &usage.parameters()}) {
    for (const v1::Parameter& axis : *axes) {
      state->passed_names.push_back({.name = axis.name(), .passing = axis.passing()});
    }
  }
  state_ = std::move(state);
}

bool UsageRules::Admits(const Values& config, const Values& workload, const Values& limits) const {
  if (state_->constraints.empty()) return true;
  const Bindings bindings(state_->let, config, workload, limits);
  try {
    return std::ranges::all_of(state_->constraints,
                               [&](const Formula& rule) { return bindings.Holds(rule); });
  } catch (const Error&) {
    return false;
  }
}

std::optional<std::vector<ResolvedStep>> UsageRules::Steps(const Values& config,
                                                           const Values& workload,
                                                           const Values& limits) const {
  const Bindings bindings(state_->let, config, workload, limits);
  std::vector<ResolvedStep> steps;
  try {
    for (const State::Step& step : state_->steps) {
      steps.push_back({.entry = ExpandEntry(step.entry, bindings),
                       .launch = step.launch ? step.launch->Resolve(bindings) : ResolvedLaunch{},
                       .arguments = {}});
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return steps;
}

std::optional<std::vector<std::string>> UsageRules::Options(const Values& config,
                                                            const Values& workload,
                                                            const Values& limits) const {
  try {
    return Bindings(state_->let, config, workload, limits).ExpandEach(state_->options);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string UsageRules::Definitions(const Values& config, const Values& workload) const {
  return DefinitionLines(state_->passed_names, state_->language,
                         Bindings(state_->let, config, workload, {}));
}

}  // namespace tunefleet
