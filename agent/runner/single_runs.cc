#include "agent/runner/single_runs.h"

#include <utility>

#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {

worker::Reply RunTrial(ResidentWorker& worker, const RunContext& context,
                       const CompiledConfig& compiled, const worker::Trial& trial,
                       const TimeLimits& limits) {
  worker::Request request;
  *request.mutable_device() = ToMessage(context.device);
  *request.mutable_trial() = trial;
  *request.mutable_trial()->mutable_spec() = context.SpecFor(compiled);
  worker.slot().Use(context.ConditionsOf(compiled, context.device).environment);
  if (context.before_run) context.before_run(compiled.config);
  Answer answer = worker.Ask(context.device, context.job, request, limits, context.stop);
  answer.reply.mutable_measurement()->set_output(answer.output);
  return std::move(answer.reply);
}

v1::Measurement RunUntimed(ResidentWorker& worker, const RunContext& context,
                           const CompiledConfig& compiled, bool record, const TimeLimits& limits) {
  worker::Trial trial;
  trial.set_untimed(true);
  trial.set_record(record);
  return RunTrial(worker, context, compiled, trial, limits).measurement();
}

v1::Measurement RecordReference(ResidentWorker& worker, const RunContext& context,
                                const Values& baseline, const CompiledReference& reference,
                                const TimeLimits& limits) {
  worker::Request request;
  *request.mutable_device() = ToMessage(reference.device);
  worker::Trial& trial = *request.mutable_trial();
  const CompiledConfig compiled{baseline, reference.artifact, reference.inputs};
  *trial.mutable_spec() = context.SpecFor(compiled);
  trial.mutable_spec()->set_reference(true);
  trial.set_untimed(true);
  trial.set_record(true);

  // On another GPU, it could wait for a worker that is waiting for ours to leave.
  const bool elsewhere = reference.device != context.device;
  if (elsewhere && reference.device.kind == DeviceKind::kGpu) worker.Release();
  ResidentWorker other(worker.options());
  const auto other_in_use = other.Use();
  ResidentWorker& runner = elsewhere ? other : worker;
  runner.slot().Use(context.ConditionsOf(compiled, reference.device).environment);
  return runner.Ask(reference.device, context.job, request, limits, context.stop)
      .reply.measurement();
}

}  // namespace tunefleet::agent
