#include "agent/pipeline/shared_services.h"

namespace tunefleet::agent {

// The CPU's lock goes by a fixed name, since an agent that can run nothing on it still compiles.
SharedServices::SharedServices(const PipelineOptions& chosen, const std::filesystem::path& scratch,
                               std::vector<Device> found, Coordinator& server)
    : options(chosen),
      devices(std::move(found)),
      coordinator(server),
      cache(options.cache_dir, options.cache_bytes),
      workers{.scratch = scratch,
              .pocl_cache = cache.pocl_folder(),
              .lock_dir = options.lock_dir,
              .confinement = options.confinement,
              .synchronize = options.synchronize},
      cpu(options.lock_dir, "cpu"),
      pool(options.compile_jobs, cpu, workers),
      jobs(coordinator, scratch),
      builder(pool, cache, devices, options.confinement, scratch) {}

void SharedServices::Tidy(bool idle, const std::stop_token& stop) {
  pool.Tidy();
  if (idle) {
    builder.Tidy();
    jobs.Tidy();
  }
  if (!cache.IsTrimDue()) return;
  const auto not_during_a_timing = cpu.Take(DeviceLock::Mode::kShared, stop);
  cache.Trim();
}

}  // namespace tunefleet::agent
