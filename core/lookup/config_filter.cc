#include "core/lookup/config_filter.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/job/bindings.h"

namespace tunefleet::lookup {
namespace {

v1::Usage ConstraintsAsUsage(const v1::JobRules& rules) {
  v1::Usage usage;
  *usage.mutable_constraints() = rules.constraints();
  *usage.mutable_let() = rules.let();
  return usage;
}

bool Lists(const v1::JobRules& rules, const std::string& name, const Value& value) {
  const auto parameter = std::ranges::find(rules.parameters(), name, &v1::Parameter::name);
  return parameter != rules.parameters().end() &&
         std::ranges::any_of(parameter->values(),
                             [&](const v1::Value& each) { return FromProto(each) == value; });
}

// A number that one job pins and the other tunes is a knob. A word may be a type.
bool AllowsPinsOf(const v1::JobRules& rules, const v1::JobRules& other) {
  const Values own = PinsOf(rules);
  return std::ranges::all_of(PinsOf(other), [&](const auto& pin) {
    return Lists(rules, pin.first, pin.second) && (AsNumber(pin.second) || own.contains(pin.first));
  });
}

}  // namespace

bool Alike(const Value& a, const Value& b) {
  return a.index() == b.index() ? a == b : AsNumber(a) == AsNumber(b);
}

Values PinsOf(const v1::JobRules& rules) {
  Values pins;
  for (const v1::Parameter& parameter : rules.parameters()) {
    if (parameter.values_size() == 1) pins[parameter.name()] = FromProto(parameter.values(0));
  }
  return pins;
}

bool SameForm(const v1::JobRules& a, const v1::JobRules& b) {
  return a.form() == b.form() &&
         (a.numbers() == b.numbers() || (!a.only_workload().empty() && !b.only_workload().empty() &&
                                         a.only_workload() != b.only_workload()));
}

bool SameProblem(const v1::JobRules& a, const v1::JobRules& b) {
  return a.form() == b.form() && a.numbers() == b.numbers() && PinsOf(a) == PinsOf(b);
}

bool Widens(const v1::JobRules& wide, const v1::JobRules& narrow) {
  return wide.form() == narrow.form() && wide.numbers() == narrow.numbers() &&
         std::ranges::includes(PinsOf(narrow), PinsOf(wide)) && AllowsPinsOf(wide, narrow);
}

bool Conflicts(const v1::JobRules& a, const v1::JobRules& b) {
  return !SameForm(a, b) || !AllowsPinsOf(a, b) || !AllowsPinsOf(b, a);
}

std::string FindContradiction(const ValueMap& fixed, const ValueMap& default_config) {
  Values tuned_for;
  Values asked_for;
  for (const auto& [name, value] : fixed) {
    const auto given = default_config.find(name);
    if (given == default_config.end() || Alike(FromProto(given->second), FromProto(value)))
      continue;
    tuned_for[name] = FromProto(value);
    asked_for[name] = FromProto(given->second);
  }
  if (tuned_for.empty()) return "";
  return fmt::format("it was tuned for {}, and the default config has {}", ToText(tuned_for),
                     ToText(asked_for));
}

ConfigFilter::ConfigFilter(v1::JobRules rules)
    : rules_(std::move(rules)), pins_(PinsOf(rules_)), constraints_(ConstraintsAsUsage(rules_)) {
  for (const v1::Parameter& parameter : rules_.parameters()) {
    std::vector<Value>& values = values_.emplace_back();
    values.reserve(parameter.values_size());
    for (const v1::Value& value : parameter.values()) values.push_back(FromProto(value));
    std::ranges::sort(values);
  }
  if (rules_.require().empty()) return;
  try {
    let_ = std::make_shared<std::vector<NamedExpression>>(ParseDefinitions(rules_.let(), "let"));
    for (const std::string& text : rules_.require()) requirements_.emplace_back(text, "", let_);
  } catch (const Error&) {
    let_ = nullptr;
  }
}

void ConfigFilter::CheckValues(const ValueMap& config, Assessment& assessment) const {
  for (std::size_t i = 0; i < values_.size() && assessment.objection.empty(); ++i) {
    const std::string& name = rules_.parameters(static_cast<int>(i)).name();
    const auto value = config.find(name);
    if (value == config.end() || config.size() != values_.size()) {
      assessment.objection = fmt::format("the job \"{}\" has other parameters", rules_.name());
    } else if (!std::ranges::binary_search(values_[i], FromProto(value->second))) {
      assessment.objection = fmt::format("{}={} is not among the values of the job \"{}\"", name,
                                         ToText(FromProto(value->second)), rules_.name());
    }
  }
}

void ConfigFilter::CheckConstraints(const Situation& situation, Assessment& assessment) const {
  if (!assessment.objection.empty()) return;
  Assessment own = constraints_.Assess(situation);
  assessment.objection = std::move(own.objection);
  if (assessment.doubt.empty()) assessment.doubt = std::move(own.doubt);
}

std::optional<Breach> ConfigFilter::FindBreach(const v1::Best& best, const ValueMap& limits) const {
  if (rules_.require().empty()) return std::nullopt;
  if (let_ == nullptr) {
    return Breach{.text = "is held to requirements that cannot be read", .unrecorded = "?"};
  }
  Bindings bindings(let_, FromProto(best.config()), FromProto(best.workload()), FromProto(limits));
  bindings.SetRecorded(best.time_ms(), best.metrics());
  std::optional<Breach> unknown;
  for (const Requirement& requirement : requirements_) {
    std::optional<Breach> breach = requirement.Check(bindings.scope());
    if (breach && breach->unrecorded.empty()) return breach;
    if (breach) unknown = std::move(breach);
  }
  return unknown;
}

void ConfigFilter::CheckRequirements(const v1::Best& best, const ValueMap& limits,
                                     Assessment& assessment) const {
  const std::optional<Breach> breach = FindBreach(best, limits);
  if (!breach) return;
  std::string& verdict = breach->unrecorded.empty() ? assessment.objection : assessment.doubt;
  if (verdict.empty()) verdict = ToText(FromProto(best.config())) + " " + breach->text;
}

std::string ConfigFilter::Objection(const v1::Best& best, const ValueMap& limits) const {
  Assessment assessment;
  CheckValues(best.config(), assessment);
  CheckConstraints({best.config(), best.workload(), limits, limits}, assessment);
  CheckRequirements(best, limits, assessment);
  return assessment.objection;
}

}  // namespace tunefleet::lookup
