#include "agent/runner/run_context.h"

#include <algorithm>

#include "agent/worker/protocol/messages.h"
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
  spec.set_data_set(static_cast<std::int32_t>(data_set));
  if (data_set != DataSet::kOwn) spec.set_own_data_outputs(record.folder.value().path());
  spec.set_after_own_data(after_own_data);
  spec.set_is_source(compiled.config == source && !after_own_data);
  spec.set_extremes_last(extremes_last);
  spec.set_synchronize(resident.slot().options().synchronize);
  spec.set_kept_bytes(resident.slot().options().kept_bytes);
  return spec;
}

worker::Reply RunContext::RunTrial(const CompiledConfig& compiled, const worker::Trial& trial,
                                   const TimeLimits& limits) const {
  worker::Request request;
  *request.mutable_device() = ToMessage(device);
  *request.mutable_trial() = trial;
  *request.mutable_trial()->mutable_spec() = SpecFor(compiled);
  resident.slot().Use(ConditionsOf(compiled, device).environment);
  if (before_run) before_run(compiled.config);
  Answer answer = resident.Ask(device, job, request, limits, stop);
  answer.reply.mutable_measurement()->set_output(answer.output);
  return std::move(answer.reply);
}

v1::Measurement RunContext::RunUntimed(const CompiledConfig& compiled, bool is_right) const {
  worker::Trial trial;
  trial.set_untimed(true);
  trial.set_record(is_right);
  return RunTrial(compiled, trial, Limits()).measurement();
}

v1::Measurement RunContext::RunReference(const CompiledReference& compiled, bool is_right) const {
  const Device& on = compiled.device;
  worker::Request request;
  *request.mutable_device() = ToMessage(on);
  worker::Trial& trial = *request.mutable_trial();
  const CompiledConfig config{baseline.config, compiled.artifact, compiled.inputs};
  *trial.mutable_spec() = SpecFor(config);
  trial.mutable_spec()->set_reference(true);
  trial.set_untimed(true);
  trial.set_record(is_right);
  TimeLimits limits = TimeLimits::OfReference(plan.job().measure(), on);
  // Once it has run, it need not be waited for as long, should it hang on other data.
  if (record.reference_ms) {
    limits.launch = std::min(limits.launch, TimeLimits::Of({}, on, record.reference_ms).launch);
  }
  // On another GPU, it could wait for a worker that is waiting for ours to leave.
  if (on != device && on.kind == DeviceKind::kGpu) resident.Release();
  ResidentWorker other(resident.slot().options());
  const auto other_in_use = other.Use();
  ResidentWorker& runner = on == device ? resident : other;
  runner.slot().Use(ConditionsOf(config, on).environment);
  return runner.Ask(on, job, request, limits, stop).reply.measurement();
}

}  // namespace tunefleet::agent
