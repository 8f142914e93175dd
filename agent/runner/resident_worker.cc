#include "agent/runner/resident_worker.h"

#include <utility>

namespace tunefleet::agent {

ResidentWorker::ResidentWorker(WorkerOptions options)
    : slot_(std::move(options)), presence_(slot_.options().lock_dir, [this] { slot_.Release(); }) {}

ResidentWorker::~ResidentWorker() {
  const auto in_use = Use();
  Release();
}

Answer ResidentWorker::Ask(const Device& device, const StagedJob& job, worker::Request request,
                           const TimeLimits& limits, const std::stop_token& stop) {
  Enter(device, stop);
  Answer answer = slot_.Ask(&job, request, limits, stop);
  if (!answer.reply.no_room()) return answer;
  Clear(device, stop);
  if (request.has_trial()) request.mutable_trial()->mutable_spec()->set_alone(true);
  return slot_.Ask(&job, std::move(request), limits, stop);
}

void ResidentWorker::Enter(const Device& device, const std::stop_token& stop) {
  if (device.kind == DeviceKind::kGpu) presence_.Enter(device.uuid, stop);
}

void ResidentWorker::Clear(const Device& device, const std::stop_token& stop) {
  device.kind == DeviceKind::kGpu ? presence_.Clear(device.uuid, stop) : Release();
}

}  // namespace tunefleet::agent
