#pragma once

#include <atomic>
#include <memory>

#include "server/access/keyring.h"
#include "server/lookup/lookups.h"
#include "server/rpc/activity.h"
#include "server/scheduler/scheduler.h"
#include "server/store/blobs.h"

namespace grpc {
class Service;
}

namespace tunefleet::server {

// What the handlers call down to. It must outlive them.
struct Backing {
  Database& database;  // The pool for calls.
  Scheduler& scheduler;
  Lookups& lookups;
  Keyring& keyring;
  UploadLimits upload_limits;
  Activity activity{};
  std::atomic<bool> stopping = false;
};

class EventLoop;

// One service's handlers.
class Handlers {
 public:
  virtual ~Handlers() = default;
  [[nodiscard]] virtual grpc::Service& service() = 0;
  // Called once the server runs, for the methods that are served on the loop.
  virtual void Start(EventLoop& /*loop*/) {}
};

[[nodiscard]] std::unique_ptr<Handlers> MakeTuningService(Backing& backing);
[[nodiscard]] std::unique_ptr<Handlers> MakeLookupService(Backing& backing);
[[nodiscard]] std::unique_ptr<Handlers> MakeAgentService(Backing& backing);
[[nodiscard]] std::unique_ptr<Handlers> MakeAdminService(Backing& backing);

}  // namespace tunefleet::server
