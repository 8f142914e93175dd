#pragma once

#include <atomic>
#include <memory>

#include "server/lookup/lookups.h"
#include "server/rpc/activity.h"
#include "server/scheduler/scheduler.h"

namespace grpc {
class Service;
}

namespace tunefleet::server {

// What the handlers call down to. It must outlive them.
struct Backing {
  Scheduler& scheduler;
  Lookups& lookups;
  Activity activity{};
  std::atomic<bool> stopping = false;
};

[[nodiscard]] std::unique_ptr<grpc::Service> MakeTuningService(Backing& backing);
[[nodiscard]] std::unique_ptr<grpc::Service> MakeLookupService(Backing& backing);
[[nodiscard]] std::unique_ptr<grpc::Service> MakeAgentService(Backing& backing);

}  // namespace tunefleet::server
