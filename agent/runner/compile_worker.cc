#include "agent/runner/compile_worker.h"

#include <utility>

#include "agent/runner/worker_slot.h"
#include "agent/worker/protocol/messages.h"
#include "core/wire/values.h"

namespace tunefleet::agent {

CompileWorker::CompileWorker(WorkerOptions options)
    : slot_(std::make_unique<WorkerSlot>(std::move(options))) {}

CompileWorker::~CompileWorker() = default;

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
  compile.set_artifact(task.artifact);

  Answer answer = slot_->Ask(&job, request, TimeLimits::Of(job.job->measure(), task.device), stop);
  signature_checked_ = answer.reply.signature_checked();
  return std::move(*answer.reply.mutable_measurement());
}

}  // namespace tunefleet::agent
