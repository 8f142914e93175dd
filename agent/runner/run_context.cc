#include "agent/runner/run_context.h"

#include <algorithm>

#include "core/wire/values.h"

namespace tunefleet::agent {

Conditions RunContext::ConditionsOf(const CompiledConfig& compiled, const Device& on) const {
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

worker::ConfigSpec RunContext::SpecFor(const CompiledConfig& compiled) const {
  worker::ConfigSpec spec;
  *spec.mutable_config() = ToProto(compiled.config);
  *spec.mutable_workload() = ToProto(workload);
  spec.set_artifact(compiled.artifact);
  spec.set_right_outputs(right_outputs);
  spec.set_own_data_outputs(own_data_outputs);
  spec.set_is_source(compiled.config == source);
  spec.set_extremes_last(extremes_last);
  spec.set_synchronize(options.synchronize);
  spec.set_kept_bytes(options.kept_bytes);
  return spec;
}

}  // namespace tunefleet::agent
