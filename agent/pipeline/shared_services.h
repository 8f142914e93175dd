#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/connection/coordinator.h"
#include "agent/executor/builder.h"
#include "agent/executor/compile_cache.h"
#include "agent/executor/compile_pool.h"
#include "agent/pipeline/options.h"
#include "agent/runner/worker_options.h"
#include "agent/session/job_store.h"
#include "agent/turns/device_lock.h"

namespace tunefleet::agent {

// What all of an agent's devices share.
struct SharedServices {
  SharedServices(const PipelineOptions& chosen, const std::filesystem::path& scratch,
                 std::vector<Device> found, Coordinator& server);

  // Jobs and builds go only while the agent is `idle`: a search may come back for one much later.
  void Tidy(bool idle, const std::stop_token& stop);

  const PipelineOptions options;
  const std::vector<Device> devices;  // Offered or not: a reference may run on any.
  Coordinator& coordinator;
  CompileCache cache;
  const WorkerOptions workers;
  DeviceLock cpu;
  CompilePool pool;
  JobStore jobs;
  Builder builder;
};

}  // namespace tunefleet::agent
