#include "agent/runner/course.h"

#include <algorithm>

#include "core/wire/values.h"

namespace tunefleet::agent {

Conditions Course::ConditionsOf(const Values& config, const Device& on) const {
  const bool has_settings = std::ranges::count(plan.permissions(), "device_settings") > 0;
  if (plan.job().environment().empty() && !has_settings) return {};
  try {
    const ResolvedConfig resolved = plan.Resolve(config, workload, on.limits);
    return {resolved.environment, resolved.device_settings};
  } catch (const Error&) {
    return {};
  }
}

worker::Entrant Course::EntrantFor(const CompiledConfig& compiled) const {
  worker::Entrant entrant;
  *entrant.mutable_config() = ToProto(compiled.config);
  *entrant.mutable_workload() = ToProto(workload);
  entrant.set_artifact(compiled.artifact);
  entrant.set_right_outputs(right_outputs);
  entrant.set_own_data_outputs(own_data_outputs);
  entrant.set_is_source(compiled.config == source);
  entrant.set_synchronize(synchronize);
  return entrant;
}

}  // namespace tunefleet::agent
