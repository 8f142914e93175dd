#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "agent/executor/compile_cache.h"
#include "agent/executor/compile_pool.h"
#include "agent/executor/input_digests.h"
#include "agent/executor/prepared_lease.h"

namespace tunefleet::agent {

// Turns configs into what can be run, for all of an agent's devices. Those that compile alike share
// one compilation, for as long as the node's files that it depends on are unchanged. Thread-safe.
class Builder {
 public:
  // `cpu` is the node's lock on its CPU. It and `cache` must outlive this.
  Builder(int cores, DeviceLock& cpu, CompileCache& cache, WorkerOptions options);

  // Both set `build` of resolved configs, and compile in parallel. `environment` is the device's.
  void BuildKernels(PreparedLease& work, std::span<PreparedConfig* const> configs);
  void BuildPrograms(PreparedLease& work, const std::map<std::string, std::string>& environment);

  [[nodiscard]] const WorkerOptions& options() const { return options_; }
  [[nodiscard]] CompilePool& pool() { return pool_; }
  [[nodiscard]] InputDigests& digests() { return digests_; }

 private:
  void BuildEach(PreparedLease& work, std::span<PreparedConfig* const> configs,
                 const JobCache::Key& prefix,
                 const std::function<void(const PreparedConfig&, Build&)>& make);
  void CompileKernel(const PreparedLease& work, const PreparedConfig& prepared, Build& build);

  // Whether the node's files are as the build found them. Files can always change between this
  // check and the run, so it also serves other leases that come just after it, and before that run.
  [[nodiscard]] bool IsCurrent(const Build& build, PreparedLease& work);

  const WorkerOptions options_;
  CompileCache& cache_;
  CompilePool pool_;
  InputDigests digests_;
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<const Deadline>> checks_ GUARDED_BY(mutex_);  // By inputs.
};

}  // namespace tunefleet::agent
