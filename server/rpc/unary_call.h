#pragma once

#include <google/protobuf/arena.h>
#include <grpcpp/support/async_unary_call.h>

#include <array>
#include <functional>

#include "server/rpc/event_loop.h"
#include "server/rpc/status.h"

namespace tunefleet::server {

// A unary method whose handler never blocks, and so runs on the event loop.
template <typename Request, typename Response>
struct LoopMethod {
  using Writer = grpc::ServerAsyncResponseWriter<Response>;

  std::function<void(grpc::ServerContext*, Request*, Writer*, EventLoop::Event*)> request;
  std::function<void(const Request&, Response&)> handle;  // May throw.
};

// One call of such a method. It frees itself.
template <typename Request, typename Response>
class UnaryCall {
 public:
  using Method = LoopMethod<Request, Response>;

  // Waits for a call, and then for the next. `method` must outlive the loop.
  static void Accept(EventLoop& loop, const Method& method) {
    auto* call = new UnaryCall(loop, method);
    method.request(&call->context_, call->request_, &call->writer_, &call->on_event_);
  }

 private:
  UnaryCall(EventLoop& loop, const Method& method) : hold_(loop), loop_(loop), method_(method) {}

  void OnEvent(bool ok) {
    if (!ok || std::exchange(answered_, true)) {
      delete this;
      return;
    }
    Accept(loop_, method_);
    Response& response = *google::protobuf::Arena::CreateMessage<Response>(&arena_);
    const grpc::Status status = Handle(context_, [&] { method_.handle(*request_, response); });
    writer_.Finish(response, status, &on_event_);
  }

  EventLoop::Hold hold_;
  EventLoop& loop_;
  const Method& method_;
  alignas(8) std::array<char, 4096> block_;  // Enough for a lookup.
  google::protobuf::Arena arena_{block_.data(), block_.size()};
  Request* request_ = google::protobuf::Arena::CreateMessage<Request>(&arena_);
  grpc::ServerContext context_;
  typename Method::Writer writer_{&context_};
  bool answered_ = false;
  EventLoop::Event on_event_ = [this](bool ok) { OnEvent(ok); };
};

}  // namespace tunefleet::server
