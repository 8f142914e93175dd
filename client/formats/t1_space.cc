#include <fmt/core.h>

#include <algorithm>

#include "client/formats/sections.h"
#include "client/formats/t1.h"
#include "core/job/checks.h"
#include "core/job/first_space.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::formats {
namespace {

// Nothing, with a warning, unless it is one of the parameter's values.
std::optional<Value> ReadT1Default(const T1Reading& t1, const Field& field,
                                   const v1::Parameter& parameter) {
  const std::vector<Field> items = field.Items();  // Some files put it in a list.
  if (items.size() == 1 && items[0].is_scalar() && !items[0].is_null()) {
    Value value = AmongValues(items[0].AsValue(), parameter);
    const auto is_it = [&](const v1::Value& listed) { return FromProto(listed) == value; };
    if (std::ranges::any_of(parameter.values(), is_it)) return value;
  }
  t1.Warn(field, fmt::format("it is not one of the values of {}, so the baseline has another",
                             job_checks::Quoted(parameter.name())));
  return std::nullopt;
}

}  // namespace

void ReadT1Space(const Field& root, v1::Job& job) {
  const Field space = root.Get("ConfigurationSpace");
  const Field parameters = space.Get("TuningParameters");
  parameters.StandFor("parameters");
  std::size_t value_count = 0;
  for (const Field& item : parameters.Items()) {
    v1::Parameter& parameter = *job.add_parameters();
    parameter.set_name(item.Get("Name").AsText());
    item.StandFor("parameters." + parameter.name());
    for (const Value& value : ReadValueList(item.Get("Values"))) {
      *parameter.add_values() = ToProto(value);
    }
    job_checks::RequireAtMost(value_count += parameter.values().size(), kMaxJobValues,
                              "values in all", "parameters");
  }
  if (const auto conditions = space.Find("Conditions")) {
    conditions->StandFor("constraints");
    for (const Field& item : conditions->Items()) {
      (void)item.Find("Parameters");  // It may be incomplete, and the expression tells the same.
      const Field expression = item.Get("Expression");
      expression.StandFor(job_checks::ItemField("constraints", job.constraints().size()));
      job.add_constraints(expression.AsExpression());
    }
  }
}

void ReadT1Baseline(const T1Reading& t1) {
  const Field parameters = t1.root.Get("ConfigurationSpace").Get("TuningParameters");
  parameters.StandFor("baseline");
  // The space of the configs that have every default.
  v1::Job narrowed;
  *narrowed.mutable_parameters() = t1.job.parameters();
  *narrowed.mutable_constraints() = t1.job.constraints();
  *narrowed.mutable_workloads() = t1.job.workloads();
  bool has_defaults = false;
  for (int i = 0; const Field& item : parameters.Items()) {
    v1::Parameter& parameter = *narrowed.mutable_parameters(i++);
    const std::optional<Field> field = item.Find("Default");
    const std::optional<Value> value = field ? ReadT1Default(t1, *field, parameter) : std::nullopt;
    if (!value) continue;
    parameter.clear_values();
    *parameter.add_values() = ToProto(*value);
    has_defaults = true;
  }
  if (!has_defaults) return;
  try {
    const Space space = FirstSpaceOf(narrowed).space;
    *t1.job.mutable_baseline() = ToProto(space.ConfigOf(space.At(0)));
  } catch (const Error&) {
    (void)FirstSpaceOf(t1.job);  // A fault of the conditions themselves is an error.
    t1.Warn(parameters,
            "the Default values break a condition, so the baseline is the first config that runs");
  }
}

}  // namespace tunefleet::formats
