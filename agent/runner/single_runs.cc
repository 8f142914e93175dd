#include "agent/runner/single_runs.h"

#include <utility>

#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {

worker::Reply RunTrial(ResidentWorker& worker, const Course& course, const CompiledConfig& compiled,
                       const worker::Trial& trial, const TimeLimits& limits) {
  worker::Request request;
  *request.mutable_device() = ToMessage(course.device);
  *request.mutable_trial() = trial;
  *request.mutable_trial()->mutable_entrant() = course.EntrantFor(compiled);
  worker.slot().Use(course.ConditionsOf(compiled, course.device).environment);
  if (course.before_run) course.before_run(compiled.config);
  Answer answer = worker.Ask(course.device, course.job, request, limits, course.stop);
  answer.reply.mutable_measurement()->set_output(answer.output);
  return std::move(answer.reply);
}

v1::Measurement RunUntimed(ResidentWorker& worker, const Course& course,
                           const CompiledConfig& compiled, bool record, const TimeLimits& limits) {
  worker::Trial trial;
  trial.set_untimed(true);
  trial.set_record(record);
  return RunTrial(worker, course, compiled, trial, limits).measurement();
}

v1::Measurement RecordReference(ResidentWorker& worker, const Course& course,
                                const Values& baseline, const CompiledReference& reference,
                                const TimeLimits& limits) {
  worker::Request request;
  *request.mutable_device() = ToMessage(reference.device);
  worker::Trial& trial = *request.mutable_trial();
  const CompiledConfig compiled{baseline, reference.artifact, reference.inputs};
  *trial.mutable_entrant() = course.EntrantFor(compiled);
  trial.mutable_entrant()->set_reference(true);
  trial.set_untimed(true);
  trial.set_record(true);

  // On another GPU, it could wait for a worker that is waiting for ours to leave.
  const bool elsewhere = reference.device != course.device;
  if (elsewhere && reference.device.kind == DeviceKind::kGpu) worker.Release();
  ResidentWorker other(worker.options());
  const auto other_in_use = other.Use();
  ResidentWorker& runner = elsewhere ? other : worker;
  runner.slot().Use(course.ConditionsOf(compiled, reference.device).environment);
  return runner.Ask(reference.device, course.job, request, limits, course.stop).reply.measurement();
}

}  // namespace tunefleet::agent
