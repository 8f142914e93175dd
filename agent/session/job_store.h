#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "agent/connection/coordinator.h"
#include "agent/runner/staged_job.h"
#include "agent/session/shared_work.h"
#include "core/job/plan.h"
#include "platform/system/temp_dir.h"

namespace tunefleet::agent {

// A job on this node. Its files go when it does. Thread-safe.
class LocalJob {
 public:
  using Blobs = std::map<std::string, std::shared_ptr<const TempDir>>;  // By digest.

  LocalJob(Plan plan, Blobs blobs, const std::filesystem::path& scratch);

  [[nodiscard]] const Plan& plan() const { return *plan_; }

  // Its digest is that of no other LocalJob, since workers keep paths by it.
  [[nodiscard]] const StagedJob& staged() const { return staged_; }

  // Puts the kernel's or the reference's files where staged() says, unless they are there already.
  void WriteSources(const ResolvedBuild& build, bool reference) const;

 private:
  std::shared_ptr<const Plan> plan_;
  Blobs blobs_;
  TempDir folder_;
  StagedJob staged_;
  mutable std::mutex mutex_;
  mutable bool kernel_written_ = false;
  mutable bool reference_written_ = false;
};

// Fetches each job and each blob once, and keeps the latest. Thread-safe.
class JobStore {
 public:
  JobStore(Coordinator& coordinator, std::filesystem::path scratch);

  // The lease's job, with all its blobs. It waits for a server that is away. Throws Error.
  [[nodiscard]] std::shared_ptr<const LocalJob> Get(const v1::Lease& lease,
                                                    const std::stop_token& stop);

  void Tidy();

 private:
  [[nodiscard]] SharedWork<LocalJob>::Made FetchJob(std::int64_t id, const std::stop_token& stop);
  [[nodiscard]] SharedWork<TempDir>::Made FetchBlob(const v1::DataFile& file,
                                                    const std::stop_token& stop);

  Coordinator& coordinator_;
  const std::filesystem::path scratch_;
  SharedWork<TempDir> blobs_;
  SharedWork<LocalJob> jobs_;
};

}  // namespace tunefleet::agent
