#include "agent/runner/worker_slot.h"

#include "agent/pocl/cache.h"
#include "agent/pocl/pocl.h"
#include "agent/runner/job_files.h"
#include "agent/worker/protocol/messages.h"

namespace tunefleet::agent {
namespace {

void AddJob(const StagedJob& job, worker::Job& message) {
  *message.mutable_job() = job.plan->job();
  message.set_folder(job.folder);
  message.set_reference_folder(job.reference_folder);
  for (const auto& [digest, path] : job.blobs) (*message.mutable_blobs())[digest] = path;
}

}  // namespace

void WorkerSlot::Use(const Environment& environment) {
  if (environment == environment_) return;
  Release();
  environment_ = environment;
}

Answer WorkerSlot::AskOnce(const StagedJob* job, worker::Request request, const TimeLimits& limits,
                           const std::stop_token& stop) {
  const auto start = std::filesystem::file_time_type::clock::now();
  Answer answer;
  try {
    const bool is_isolated = job != nullptr && options_.confinement.isolation.is_on();
    if (is_isolated && (job->digest != job_digest_ || request.device().backend() != backend_)) {
      Release();
    }
    if (!process_) {
      WorkerOptions options = options_;
      backend_ = request.device().backend();
      if (is_isolated) AdmitToJob(*job, backend_ == "opencl", options);
      pocl_cache_ = options.pocl_cache;
      // Beside other cards or instances, CUDA may not show a MIG instance, or the cards.
      if (request.device().backend() == "cuda" && !request.has_compile()) {
        options.environment["CUDA_VISIBLE_DEVICES"] = request.device().uuid();
      }
      for (const auto& [name, value] : environment_) options.environment[name] = value;
      process_.emplace(options);
    }
    if (job != nullptr && job->digest != job_digest_) {
      AddJob(*job, *request.mutable_job());
      job_digest_ = job->digest;
    }
    answer = process_->Ask(request, limits, stop);
  } catch (const Error& error) {
    Release();
    if (error.code() == Error::Code::kCancelled) throw;
    *answer.reply.mutable_measurement() = Failed(v1::TRIAL_STATUS_MACHINE_ERROR, error.what());
  }
  if (answer.ending && IsPocl(request.device().toolkit())) {
    answer.ending->cache_was_damaged = RepairPoclCache(pocl_cache_, start);
  }
  if (answer.ending) *answer.reply.mutable_measurement() = answer.ending->Verdict();
  if (answer.ending || answer.reply.retire()) Release();
  return answer;
}

Answer WorkerSlot::Ask(const StagedJob* job, worker::Request request, const TimeLimits& limits,
                       const std::stop_token& stop) {
  for (int kills = 0;;) {
    Answer answer = AskOnce(job, request, limits, stop);
    if (!answer.ending) return answer;
    const bool again = answer.ending->FromOutside() ? kills++ < kMostOutsideKills
                                                    : answer.ending->MayBeInherited();
    if (!again) return answer;
    // It may be a config that crashes only now and then.
    if (request.has_trial() && !answer.ending->FromOutside())
      request.mutable_trial()->set_suspect(true);
  }
}

void WorkerSlot::Park() {
  if (process_) process_->Park();
}

void WorkerSlot::Release() {
  process_.reset();
  job_digest_.clear();
}

}  // namespace tunefleet::agent
