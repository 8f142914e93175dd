#include "agent/runner/course.h"

#include <algorithm>

#include "core/wire/values.h"

namespace tunefleet::agent {

Conditions Course::ConditionsOf(const CompiledConfig& compiled, const Device& on) const {
  Conditions conditions;
  const bool has_settings = std::ranges::count(plan.permissions(), "device_settings") > 0;
  try {
    if (!plan.job().environment().empty() || has_settings) {
      const ResolvedConfig resolved = plan.Resolve(compiled.config, workload, on.limits);
      conditions = {resolved.environment, resolved.device_settings};
    }
  } catch (const Error&) {
    conditions = {};
  }
  // A process keeps the first library of each name that it loads, so other ones need another.
  if (!compiled.inputs.shared_libraries.empty()) {
    conditions.environment["TUNEFLEET_SHARED_LIBRARIES"] = compiled.inputs.shared_libraries;
  }
  return conditions;
}

worker::Entrant Course::EntrantFor(const CompiledConfig& compiled) const {
  worker::Entrant entrant;
  *entrant.mutable_config() = ToProto(compiled.config);
  *entrant.mutable_workload() = ToProto(workload);
  entrant.set_artifact(compiled.artifact);
  entrant.set_right_outputs(right_outputs);
  entrant.set_own_data_outputs(own_data_outputs);
  entrant.set_is_source(compiled.config == source);
  entrant.set_extremes_last(extremes_last);
  entrant.set_synchronize(synchronize);
  return entrant;
}

}  // namespace tunefleet::agent
