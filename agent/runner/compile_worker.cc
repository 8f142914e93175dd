#include "agent/runner/compile_worker.h"

#include <utility>

#include "agent/runner/resident_worker.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/values.h"
#include "platform/system/file.h"

namespace tunefleet::agent {

CompileWorker::CompileWorker(WorkerOptions options)
    : worker_(std::make_unique<ResidentWorker>(std::move(options))) {}

CompileWorker::~CompileWorker() = default;

void CompileWorker::Tidy() { worker_->Tidy(); }

v1::Measurement CompileWorker::Compile(const StagedJob& job, const CompileTask& task,
                                       const std::stop_token& stop) {
  worker::Request request;
  *request.mutable_device() = ToMessage(task.device);
  worker::Compile& compile = *request.mutable_compile();
  *compile.mutable_config() = ToProto(task.config);
  for (const Values& workload : task.workloads) {
    *compile.add_workloads()->mutable_values() = ToProto(workload);
  }
  compile.set_reference(task.reference);

  const TimeLimits limits = TimeLimits::Of(job.plan->job().measure(), task.device);
  const auto in_use = worker_->Use();
  Answer answer = LanguageOfBackend(task.device.backend).compiles_in_context
                      ? worker_->Ask(task.device, job, request, limits, stop)
                      : worker_->slot().Ask(&job, request, limits, stop);
  signature_checked_ = answer.reply.signature_checked();
  unchecked_.assign(answer.reply.unchecked().begin(), answer.reply.unchecked().end());
  launch_obstacle_ = answer.reply.launch_obstacle();
  searches_ = std::move(*answer.reply.mutable_inputs());
  try {
    if (answer.reply.measurement().status() == v1::TRIAL_STATUS_OK)
      WriteFileAtomically(task.artifact, answer.reply.artifact());
  } catch (const Error& error) {
    return Failed(v1::TRIAL_STATUS_MACHINE_ERROR, error.what());
  }
  return std::move(*answer.reply.mutable_measurement());
}

}  // namespace tunefleet::agent
