#include "server/rpc/unary_call.h"

#include <utility>

#include "server/rpc/handler.h"

namespace tunefleet::server {
namespace {

constexpr int kCallsAwaitedAtOnce = 8;

// It frees itself.
class UnaryCall {
 public:
  static void Await(EventLoop& loop, const Keyring& keyring, const LoopMethod& method) {
    auto* call = new UnaryCall(loop, keyring, method);
    method.request(&call->context_, &call->request_, &call->writer_, &call->on_event_);
  }

 private:
  UnaryCall(EventLoop& loop, const Keyring& keyring, const LoopMethod& method)
      : hold_(loop), loop_(loop), keyring_(keyring), method_(method) {}

  void OnEvent(bool ok) {
    if (!ok || std::exchange(answered_, true)) {
      delete this;
      return;
    }
    Await(loop_, keyring_, method_);
    grpc::Slice bytes;
    const grpc::Status status = Handle(context_, [&] {
      std::ignore = Admit(keyring_, context_, method_.rule);
      if (!request_.DumpToSingleSlice(&bytes).ok()) throw BadInput("the call has no request");
      bytes = grpc::Slice(method_.handle({bytes.begin(), bytes.end()}));
    });
    writer_.Finish(grpc::ByteBuffer(&bytes, 1), status, &on_event_);
  }

  EventLoop::Hold hold_;
  EventLoop& loop_;
  const Keyring& keyring_;
  const LoopMethod& method_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  LoopMethod::Writer writer_{&context_};
  bool answered_ = false;
  EventLoop::Event on_event_ = [this](bool ok) { OnEvent(ok); };
};

}  // namespace

void AcceptUnaryCalls(EventLoop& loop, const Keyring& keyring, const LoopMethod& method) {
  for (int count = 0; count < kCallsAwaitedAtOnce; ++count) UnaryCall::Await(loop, keyring, method);
}

}  // namespace tunefleet::server
