#include "agent/worker/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <optional>

#include "agent/backends/checks.h"
#include "agent/verify/failure.h"
#include "agent/worker/compiling.h"
#include "agent/worker/protocol/frame.h"
#include "agent/worker/protocol/messages.h"
#include "agent/worker/thread_watch.h"
#include "agent/worker/timing.h"
#include "agent/worker/users_code.h"

namespace tunefleet::agent {
namespace {

std::optional<worker::Request> ReceiveRequest() {
  static std::array<char, 65536> chunk;
  std::string bytes;
  worker::Request request;
  FrameState state = FrameState::kIncomplete;
  while (state == FrameState::kIncomplete) {
    const ssize_t count = read(kChannelFd, chunk.data(), chunk.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return std::nullopt;
    bytes.append(chunk.data(), static_cast<std::size_t>(count));
    state = ParseFrame(bytes, request);
  }
  if (state == FrameState::kGarbled) {
    throw Error(Error::Code::kInternal, "cannot read the request; is the agent another version?");
  }
  return request;
}

bool IsMigInstance(const Device& device) { return device.uuid.starts_with("MIG-"); }

void ListDevicesInto(const worker::List& list, worker::Reply& reply) {
  const Discovery found = DiscoverDevices({.backend = list.backend(), .language = list.language()});
  for (const Device& device : found.devices) *reply.add_devices() = ToMessage(device);
  if (std::ranges::any_of(found.devices, IsMigInstance)) {
    for (const std::string& uuid : NvidiaUuids()) reply.add_nvidia_uuids(uuid);
  }
  for (const MissingBackend& backend : found.missing) {
    worker::MissingBackend& missing = *reply.add_missing();
    missing.set_backend(backend.backend);
    missing.set_reason(backend.reason);
    missing.set_remedy(backend.remedy);
  }
}

v1::TrialStatus StatusOf(DeviceError::Kind kind) {
  if (kind == DeviceError::Kind::kRefused) return v1::TRIAL_STATUS_LAUNCH_ERROR;
  return kind == DeviceError::Kind::kPoisoned ? v1::TRIAL_STATUS_CRASHED
                                              : v1::TRIAL_STATUS_MACHINE_ERROR;
}

class Responder {
 public:
  explicit Responder(UsersCode& users_code)
      : users_code_(users_code), compiling_(users_code.progress()) {}

  worker::Reply Answer(worker::Request& request) {
    worker::Reply reply;
    try {
      Dispatch(request, reply);
    } catch (const Failure& failure) {
      *reply.mutable_measurement() = Failed(failure.status(), failure.what());
      reply.mutable_measurement()->set_disagrees(failure.trait() == Failure::Trait::kDisagrees);
      reply.mutable_measurement()->mutable_metrics()->insert(failure.metrics.begin(),
                                                             failure.metrics.end());
      reply.set_retire(failure.trait() == Failure::Trait::kDamaging);
    } catch (const DeviceError& error) {
      *reply.mutable_measurement() = Failed(StatusOf(error.kind()), error.what());
      reply.set_retire(error.kind() != DeviceError::Kind::kRefused);
      reply.mutable_measurement()->set_beyond_limits(dynamic_cast<const BeyondLimits*>(&error) !=
                                                     nullptr);
      reply.set_no_room(dynamic_cast<const NoRoom*>(&error) != nullptr);
    } catch (const std::exception& error) {
      *reply.mutable_measurement() = Failed(v1::TRIAL_STATUS_MACHINE_ERROR, error.what());
      reply.set_retire(true);
    }
    users_code_.progress().Enter(Stage::kOwnWork);
    if (!users_code_.Tidy()) reply.set_retire(true);
    if (threads_ &&
        (users_code_.changed_process() || (!reply.retire() && threads_->FindsStrays()))) {
      reply.set_changed_process(true);
      if (request.has_trial()) reply.set_retire(true);  // In a final, the runner decides.
    }
    return reply;
  }

 private:
  void Dispatch(worker::Request& request, worker::Reply& reply) {
    if (request.has_job()) {
      worker::Job& job = *request.mutable_job();
      job_ = std::make_shared<const OpenJob>(
          OpenJob{.plan = Plan(std::move(*job.mutable_job())),
                  .folder = job.folder(),
                  .reference_folder = job.reference_folder(),
                  .blobs = {job.blobs().begin(), job.blobs().end()}});
    }
    if (request.has_list()) {
      ListDevicesInto(request.list(), reply);
    } else if (request.has_compile()) {
      compiling_.Compile(*job_, FromMessage(request.device()), request.compile(), reply);
    } else {
      // Other backends have threads of their own, and their kernels can start none.
      if (!threads_ && request.device().backend() == kHostBackend) threads_.emplace();
      if (!timing_) timing_.emplace(FromMessage(request.device()), users_code_);
      request.has_trial() ? timing_->RunTrial(job_, request.trial(), reply)
                          : timing_->RunTurns(job_, request.turns(), reply);
    }
  }

  UsersCode& users_code_;
  std::shared_ptr<const OpenJob> job_;
  Compiling compiling_;
  std::optional<Timing> timing_;
  std::optional<ThreadWatch> threads_;
};

}  // namespace

void Serve() {
  const ProgressPage page(kProgressFd);
  close(kProgressFd);
  fcntl(kChannelFd, F_SETFD, FD_CLOEXEC);
  UsersCode users_code(page.get());
  Responder responder(users_code);

  while (std::optional<worker::Request> request = ReceiveRequest()) {
    const worker::Reply reply = responder.Answer(*request);
    if (!users_code.ChannelIntact()) {
      page.get().Enter(Stage::kChannelLost);
      break;
    }
    WriteAll(kChannelFd, ToFrame(reply));
  }
  std::_Exit(0);  // Users' destructors may hang, and the system frees all that we hold.
}

}  // namespace tunefleet::agent
