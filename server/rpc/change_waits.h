#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <thread>
#include <vector>

#include "core/base/mutex.h"
#include "server/rpc/event_loop.h"
#include "server/rpc/services.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::server {

// The calls of AwaitChange, which wait without a thread each. One that waits has been sent its
// headers, by which its caller knows that the generation still stands.
class ChangeWaits {
 public:
  using Writer = grpc::ServerAsyncResponseWriter<v1::AwaitChangeResponse>;
  // Asks gRPC for the next call.
  using Requester = std::function<void(grpc::ServerContext*, v1::AwaitChangeRequest*, Writer*,
                                       EventLoop::Event*)>;

  // Serves them until the server shuts down. It must live until the loop has been drained.
  ChangeWaits(EventLoop& loop, Backing& backing, Requester request);
  ChangeWaits(const ChangeWaits&) = delete;
  ChangeWaits& operator=(const ChangeWaits&) = delete;
  ~ChangeWaits();

 private:
  struct Call;

  void AcceptNext();
  void Begin(Call& call);
  void EndThoseDue();
  [[nodiscard]] bool EndIfDue(Call& call) const;

  EventLoop& loop_;
  Backing& backing_;
  const Requester request_;
  Mutex mutex_;
  std::vector<Call*> waiting_ GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace tunefleet::server
