#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>

#include <functional>

#include "server/access/keyring.h"
#include "server/rpc/event_loop.h"
#include "server/scheduler/dispatch/dispatcher.h"

namespace tunefleet::server {

using WorkChannel = grpc::ServerAsyncReaderWriter<v1::WorkResponse, v1::WorkRequest>;

// Asks gRPC for the next call of AgentService.Work.
using WorkRequester = std::function<void(grpc::ServerContext*, WorkChannel*, EventLoop::Event*)>;

// Joins each such call to the dispatcher, until the server shuts down. A call takes no thread.
// Its token is checked again for every message in either direction, heartbeats included.
void AcceptWorkStreams(EventLoop& loop, Dispatcher& dispatcher, const Keyring& keyring,
                       const WorkRequester& request);

}  // namespace tunefleet::server
