#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "agent/executor/command_executor.h"
#include "agent/executor/kernel_executor.h"
#include "agent/pipeline/offered_device.h"
#include "agent/settings/settings.h"
#include "agent/turns/timing_queue.h"

namespace tunefleet::agent {

// What all of an agent's devices share.
struct SharedServices {
  const PipelineOptions options;
  const std::filesystem::path scratch;
  const std::vector<Device> devices;  // Offered or not: a reference may run on any.
  Coordinator& coordinator;
  CompileCache compile_cache{options.cache_dir, options.cache_bytes};
  JobCache job_cache{options.session_limit};
  DeviceLock cpu{options.lock_dir, "cpu"};  // An agent that can run nothing on it still compiles.
  Builder builder{options.compile_jobs,
                  cpu,
                  compile_cache,
                  {.scratch = scratch,
                   .pocl_cache = compile_cache.pocl_folder(),
                   .lock_dir = options.lock_dir,
                   .confinement = options.confinement,
                   .kept_bytes = options.session_limit.memory_bytes,
                   .synchronize = options.synchronize}};
};

// What the toolkits that reach one physical device have in common.
struct PhysicalDevice {
  PhysicalDevice(const OfferedDevice& offer, SharedServices& services);

  std::optional<DeviceLock> gpu;
  TimingQueue timings;
  std::optional<Settings> settings;  // If the agent may change them.
};

// Builds leases for one device, and runs them there one at a time. Thread-safe.
class DeviceRunner {
 public:
  DeviceRunner(const Device& device, PhysicalDevice& physical, SharedServices& services)
      : physical_(physical),
        services_(services),
        kernels_(device, services.builder, services.cpu),
        commands_(device, services.devices, services.builder) {}

  // `on_start` is called just before any of the job's code runs. Throws as an Executor does.
  [[nodiscard]] v1::Report Run(const v1::Lease& lease, const Session& session,
                               const std::function<void()>& on_start, const std::stop_token& stop);

  // Ends the worker, and so frees the device's memory, if it has been idle since the last call.
  void Tidy() { kernels_.Tidy(); }

 private:
  // For the runnable contenders of workload number `index`.
  std::vector<v1::Measurement> Measure(Executor& executor, const PreparedLease& work, int index);

  PhysicalDevice& physical_;
  SharedServices& services_;
  KernelExecutor kernels_;
  CommandExecutor commands_;
};

}  // namespace tunefleet::agent
