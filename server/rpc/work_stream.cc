#include "server/rpc/work_stream.h"

#include <deque>
#include <mutex>

#include "server/rpc/status.h"

namespace tunefleet::server {
namespace {

// An agent that leaves this many messages unread is not coming back to them.
constexpr std::size_t kMostUnsentResponses = 50'000;

class WorkStream final : public WorkReactor, public AgentLink {
 public:
  explicit WorkStream(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  void Start(const std::shared_ptr<WorkStream>& self) {
    self_ = self;
    id_ = dispatcher_.Open(self);
    ReadNext();
  }

  void Send(v1::WorkResponse response) override {
    std::unique_lock lock(mutex_);
    if (ending_) return;
    if (unsent_.size() >= kMostUnsentResponses) {
      lock.unlock();
      End(Error(Error::Code::kUnavailable, "the agent does not read its stream"));
      return;
    }
    unsent_.push_back(std::move(response));
    Pump(lock);
  }

  void End(const std::optional<Error>& error) override {
    std::unique_lock lock(mutex_);
    if (ending_) return;
    ending_ = error ? StatusOf(*error) : grpc::Status::OK;
    if (error) unsent_.clear();
    Pump(lock);
  }

 private:
  // gRPC may run a reaction inside the call that starts an operation, so none is started under the
  // lock. `starting_reads_` and `writing_` keep Finish from overtaking one.
  void Pump(std::unique_lock<std::mutex>& lock) {
    if (writing_ || finished_) return;
    if (!unsent_.empty()) {
      writing_ = true;
      outgoing_ = std::move(unsent_.front());
      unsent_.pop_front();
      lock.unlock();
      StartWrite(&outgoing_);
    } else if (ending_ && starting_reads_ == 0) {
      finished_ = true;
      const grpc::Status status = *ending_;
      lock.unlock();
      Finish(status);
    }
  }

  void ReadNext() {
    std::unique_lock lock(mutex_);
    if (ending_) return;
    ++starting_reads_;
    lock.unlock();
    StartRead(&incoming_);
    lock.lock();
    --starting_reads_;
    Pump(lock);
  }

  void OnReadDone(bool ok) override {
    if (!ok) {
      dispatcher_.Close(id_);
      return;
    }
    dispatcher_.Receive(id_, std::exchange(incoming_, {}));
    ReadNext();
  }

  void OnWriteDone(bool ok) override {
    std::unique_lock lock(mutex_);
    writing_ = false;
    if (!ok) unsent_.clear();
    Pump(lock);
  }

  // The dispatcher may be waiting for the database, and the call should not outlive its client.
  void OnCancel() override { End(Error(Error::Code::kCancelled, "the stream was cancelled")); }

  void OnDone() override {
    dispatcher_.Close(id_);
    const std::shared_ptr<WorkStream> last = std::move(self_);
  }

  Dispatcher& dispatcher_;
  std::shared_ptr<WorkStream> self_;  // Until gRPC is done with it.
  Dispatcher::StreamId id_ = 0;
  v1::WorkRequest incoming_;
  v1::WorkResponse outgoing_;

  std::mutex mutex_;
  std::deque<v1::WorkResponse> unsent_;
  int starting_reads_ = 0;
  bool writing_ = false;
  std::optional<grpc::Status> ending_;
  bool finished_ = false;
};

}  // namespace

WorkReactor* StartWorkStream(Dispatcher& dispatcher) {
  const auto stream = std::make_shared<WorkStream>(dispatcher);
  stream->Start(stream);
  return stream.get();
}

}  // namespace tunefleet::server
