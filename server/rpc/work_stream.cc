#include "server/rpc/work_stream.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <utility>

#include "core/base/mutex.h"
#include "server/rpc/handler.h"
#include "server/tally/tally.h"

namespace tunefleet::server {
namespace {

// An agent that leaves this many messages unread is not coming back to them.
constexpr std::size_t kMostUnsentResponses = 50'000;

class WorkStream final : public AgentLink {
 public:
  WorkStream(EventLoop& loop, Dispatcher& dispatcher, const Keyring& keyring, WorkRequester request)
      : loop_(loop), dispatcher_(dispatcher), keyring_(keyring), request_(std::move(request)) {}

  void Await(const std::shared_ptr<WorkStream>& self) {
    self_ = self;
    request_(&call_->context, &call_->channel, &on_accepted_);
  }

  void Send(std::vector<v1::WorkResponse> responses) override {
    if (!IsStillAdmitted()) return;
    const MutexLock lock(mutex_);
    if (ending_) return;
    std::ranges::move(responses, std::back_inserter(unsent_));
    if (unsent_.size() > kMostUnsentResponses) {
      ending_ = grpc::Status(grpc::UNAVAILABLE, "the agent does not read its stream");
      unsent_.clear();
      call_->context.TryCancel();
    }
    WriteNext();
  }

  void End(const std::optional<Error>& error) override {
    const MutexLock lock(mutex_);
    if (ending_) return;
    ending_ = error ? StatusOf(*error) : grpc::Status::OK;
    if (error) unsent_.clear();
    WriteNext();
  }

 private:
  // The dispatcher may keep the link for longer than gRPC's objects may live.
  struct Call {
    explicit Call(EventLoop& loop) : hold(loop) {}
    EventLoop::Hold hold;
    grpc::ServerContext context;
    WorkChannel channel{&context};
  };

  void OnAccepted(bool ok) {
    if (!ok) {
      const std::shared_ptr<WorkStream> last = std::move(self_);
      return;
    }
    AcceptWorkStreams(loop_, dispatcher_, keyring_, request_);
    try {
      caller_ = Admit(keyring_, call_->context, Rule::Of(*v1::WorkRequest::descriptor()));
    } catch (const Error& error) {
      CountRefusedCall(error.code());
      End(error);
      EndOneSide();  // Nothing is read.
      return;
    }
    id_ = dispatcher_.Open(self_);
    ReadNext(/*may_have_more=*/true);
  }

  // Ends the stream if not.
  bool IsStillAdmitted() {
    try {
      keyring_.Recheck(caller_);
      return true;
    } catch (const Error& error) {
      End(error);
      return false;
    }
  }

  void OnRead(bool ok) {
    if (ok && IsStillAdmitted()) {
      if (incoming_.has_hello()) {
        incoming_.mutable_hello()->set_agent_id(caller_.AgentId(incoming_.hello().agent_id()));
      }
      dispatcher_.Receive(id_, std::exchange(incoming_, {}));
    }
    ReadNext(ok);
  }

  void ReadNext(bool may_have_more) {
    if (const MutexLock lock(mutex_); may_have_more && !ending_) {
      call_->channel.Read(&incoming_, &on_read_);
      return;
    }
    dispatcher_.Close(id_);
    EndOneSide();
  }

  void WriteNext() REQUIRES(mutex_) {
    if (writing_) return;
    writing_ = !unsent_.empty() || ending_;
    if (!unsent_.empty()) {
      // The first write carries the headers, and ends only once they are sent. With the hint it
      // would wait for other traffic on the connection, which may never come.
      const bool has_sent_headers = std::exchange(has_written_, true);
      grpc::WriteOptions options;
      if (has_sent_headers && unsent_.size() > 1) options.set_buffer_hint();
      call_->channel.Write(unsent_.front(), options, &on_written_);
      unsent_.pop_front();
    } else if (ending_) {
      call_->channel.Finish(*ending_, &on_finished_);
    }
  }

  void OnWritten(bool ok) {
    const MutexLock lock(mutex_);
    writing_ = false;
    if (!ok) unsent_.clear();
    WriteNext();
  }

  void EndOneSide() {
    std::shared_ptr<WorkStream> last;
    const MutexLock lock(mutex_);
    if (--open_sides_ > 0) return;
    call_.reset();
    last = std::move(self_);
  }

  EventLoop& loop_;
  Dispatcher& dispatcher_;
  const Keyring& keyring_;
  WorkRequester request_;
  std::unique_ptr<Call> call_ = std::make_unique<Call>(loop_);
  std::shared_ptr<WorkStream> self_;  // Until reading and writing have both ended.
  Dispatcher::StreamId id_ = 0;
  Caller caller_;
  v1::WorkRequest incoming_;

  EventLoop::Event on_accepted_ = [this](bool ok) { OnAccepted(ok); };
  EventLoop::Event on_read_ = [this](bool ok) { OnRead(ok); };
  EventLoop::Event on_written_ = [this](bool ok) { OnWritten(ok); };
  EventLoop::Event on_finished_ = [this](bool /*ok*/) { EndOneSide(); };

  Mutex mutex_;
  std::deque<v1::WorkResponse> unsent_ GUARDED_BY(mutex_);
  bool has_written_ GUARDED_BY(mutex_) = false;
  bool writing_ GUARDED_BY(mutex_) = false;  // Stays set after the last write.
  std::optional<grpc::Status> ending_ GUARDED_BY(mutex_);
  int open_sides_ GUARDED_BY(mutex_) = 2;
};

}  // namespace

void AcceptWorkStreams(EventLoop& loop, Dispatcher& dispatcher, const Keyring& keyring,
                       const WorkRequester& request) {
  const auto stream = std::make_shared<WorkStream>(loop, dispatcher, keyring, request);
  stream->Await(stream);
}

}  // namespace tunefleet::server
