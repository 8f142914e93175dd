#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <stop_token>

#include "agent/connection/coordinator.h"
#include "agent/runner/timing_worker.h"
#include "agent/session/job_cache.h"
#include "core/job/plan.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// A job on this node, with a folder for its sources, builds and right outputs. Thread-safe.
class LocalJob {
 public:
  using Blobs = std::map<std::string, std::shared_ptr<const TempDir>>;  // By digest.

  LocalJob(Plan plan, Blobs blobs, const std::filesystem::path& scratch);

  // Its digest is that of no other LocalJob, since workers keep paths by it.
  [[nodiscard]] const StagedJob& staged() const { return staged_; }

  // Puts the kernel's or the reference's files where staged() says, unless they are there already.
  void WriteSources(const ResolvedBuild& build, bool reference) const;

 private:
  const Blobs blobs_;
  const TempDir folder_;
  StagedJob staged_;
  mutable Mutex mutex_;
  mutable std::array<bool, 2> written_ GUARDED_BY(mutex_) = {};  // By `reference`.
};

// One job on one device: its data, and its baseline's times and right outputs there. All that
// outlasts this handle is in the cache, until the job ends or the room is needed.
struct Session {
  [[nodiscard]] const Plan& plan() const { return *job->staged().plan; }

  // Of a thing that is this device's alone, or that serves the job on all devices.
  [[nodiscard]] JobCache::Key KeyOnDevice(const std::string& group, const std::string& name) const;
  [[nodiscard]] JobCache::Key KeyInJob(std::string group, const std::string& name) const {
    return {job_id, std::move(group), job->staged().digest + name};
  }

  // Calls `use` with the record of that name, which is new if there is none. The caller holds the
  // device.
  void WithBaseline(const std::string& name, const std::function<void(BaselineRecord&)>& use) const;

  std::int64_t job_id;
  std::shared_ptr<const LocalJob> job;
  const Device& device;
  JobCache& cache;
};

// Fetches the lease's job and its data, unless `cache` has them. It waits for a server that is
// away. Throws Error.
[[nodiscard]] Session OpenSession(const v1::Lease& lease, const Device& device, JobCache& cache,
                                  Coordinator& coordinator, const std::filesystem::path& scratch,
                                  const std::stop_token& stop);

}  // namespace tunefleet::agent
