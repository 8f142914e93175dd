#pragma once

#include <grpcpp/support/server_callback.h>

#include "server/scheduler/dispatch/dispatcher.h"

namespace tunefleet::server {

using WorkReactor = grpc::ServerBidiReactor<v1::WorkRequest, v1::WorkResponse>;

// Joins one call of AgentService.Work to the dispatcher. It takes no thread, and frees itself.
[[nodiscard]] WorkReactor* StartWorkStream(Dispatcher& dispatcher);

}  // namespace tunefleet::server
