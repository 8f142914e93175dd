#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_unary_call.h>
#include <grpcpp/support/byte_buffer.h>

#include <functional>
#include <string>

#include "server/access/keyring.h"
#include "server/rpc/event_loop.h"

namespace tunefleet::server {

// A unary method whose handler never blocks, and so runs on the event loop.
struct LoopMethod {
  using Writer = grpc::ServerAsyncResponseWriter<grpc::ByteBuffer>;

  Rule rule;
  // Asks gRPC for the next call.
  std::function<void(grpc::ServerContext*, grpc::ByteBuffer*, Writer*, EventLoop::Event*)> request;
  // From the serialized request to the serialized response. May throw.
  std::function<std::string(const std::string&)> handle;
};

// Serves its calls until the server shuts down. `keyring` and `method` must outlive the loop.
void AcceptUnaryCalls(EventLoop& loop, const Keyring& keyring, const LoopMethod& method);

}  // namespace tunefleet::server
