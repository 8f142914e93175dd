#include "client/formats/sections.h"
#include "core/job/checks.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

// Both dialects write spaces alike. Unknown keys are common, and a condition's own list of
// parameters may be incomplete, so neither is looked at.
namespace tunefleet::formats {

bool IsT1(const Field& root) {
  return root.is_map() && (root.Find("ConfigurationSpace") || root.Find("KernelSpecification"));
}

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
      const Field expression = item.Get("Expression");
      expression.StandFor(job_checks::ItemField("constraints", job.constraints().size()));
      job.add_constraints(expression.AsExpression());
    }
  }
}

}  // namespace tunefleet::formats
