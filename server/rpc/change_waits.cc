#include "server/rpc/change_waits.h"

#include <atomic>
#include <utility>

#include "platform/system/pause.h"
#include "server/rpc/handler.h"

namespace tunefleet::server {
namespace {

// Also how long the call of a program that has gone is kept.
constexpr std::chrono::seconds kLongestChangeWait(15);
// For all but changes of the bests, which end the calls at once.
constexpr std::chrono::milliseconds kChangeWaitCheckPeriod(200);
constexpr std::size_t kMostChangeWaits = 16'384;

}  // namespace

// It frees itself once it has finished, and no operation is under way.
struct ChangeWaits::Call {
  explicit Call(EventLoop& loop) : hold(loop) {}

  void Finish(const grpc::Status& status) { writer.Finish({}, status, &on_done); }

  EventLoop::Hold hold;
  grpc::ServerContext context;
  v1::AwaitChangeRequest request;
  Writer writer{&context};
  Caller caller;
  std::chrono::steady_clock::time_point end;
  std::atomic<int> operations_left = 1;
  EventLoop::Event on_accepted;
  EventLoop::Event on_done = [this](bool /*ok*/) {
    if (--operations_left == 0) delete this;
  };
};

ChangeWaits::ChangeWaits(EventLoop& loop, Backing& backing, Requester request)
    : loop_(loop),
      backing_(backing),
      request_(std::move(request)),
      thread_([this](const std::stop_token& stop) {
        while (Pause(stop, kChangeWaitCheckPeriod)) EndThoseDue();
      }) {
  backing_.lookups.OnChange([this] { EndThoseDue(); });
  AcceptNext();
}

ChangeWaits::~ChangeWaits() { backing_.lookups.OnChange({}); }

void ChangeWaits::AcceptNext() {
  auto* call = new Call(loop_);
  call->on_accepted = [this, call](bool ok) {
    if (!ok) {
      delete call;
      return;
    }
    AcceptNext();
    Begin(*call);
  };
  request_(&call->context, &call->request, &call->writer, &call->on_accepted);
}

void ChangeWaits::Begin(Call& call) {
  const grpc::Status admission = HandleAdmitted<v1::AwaitChangeRequest>(
      backing_.keyring, call.context, [&](const Caller& caller) { call.caller = caller; });
  if (!admission.ok()) return call.Finish(admission);
  call.end = std::chrono::steady_clock::now() + kLongestChangeWait;

  const MutexLock lock(mutex_);
  if (waiting_.size() == kMostChangeWaits) return call.Finish(grpc::Status::OK);
  if (EndIfDue(call)) return;
  waiting_.push_back(&call);
  ++call.operations_left;
  call.writer.SendInitialMetadata(&call.on_done);
}

void ChangeWaits::EndThoseDue() {
  const MutexLock lock(mutex_);
  std::erase_if(waiting_, [this](Call* call) { return EndIfDue(*call); });
}

bool ChangeWaits::EndIfDue(Call& call) const {
  try {
    backing_.keyring.Recheck(call.caller);
  } catch (const Error& error) {
    call.Finish(StatusOf(error));
    return true;
  }
  const bool is_due = call.request.generation() != backing_.lookups.generation() ||
                      backing_.stopping || std::chrono::steady_clock::now() >= call.end;
  if (is_due) call.Finish(grpc::Status::OK);
  return is_due;
}

}  // namespace tunefleet::server
