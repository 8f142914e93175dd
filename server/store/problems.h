#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "server/store/database.h"
#include "tunefleet/v1/target.pb.h"

// Targets, and problems: a problem is a kernel on one target and workload.
namespace tunefleet::server {

struct StoredTarget {
  std::int64_t id = 0;
  v1::Target target;
};

// The target's id. An agent is `authoritative`: its description replaces the one that is stored.
[[nodiscard]] std::int64_t SaveTarget(Transaction& tx, const v1::Target& target,
                                      bool authoritative);

[[nodiscard]] v1::Target ReadTarget(Transaction& tx, std::int64_t id);
[[nodiscard]] std::vector<v1::Target> ReadTargetsOfJob(Transaction& tx, std::int64_t job_id);

// An id for each of `workloads`.
[[nodiscard]] std::vector<std::int64_t> SaveProblems(Transaction& tx,
                                                     const std::string& kernel_hash,
                                                     std::int64_t target_id,
                                                     const std::vector<Values>& workloads);

struct RelatedProblem {
  std::int64_t id = 0;
  std::string kernel_hash;
  std::string device;
  std::string toolkit;
  std::string architecture;
  Values workload;
  bool has_trials = false;  // If not, it has hints.
};

// The latest problems with trials or hints, of this kernel and of those that had its job's name.
[[nodiscard]] std::vector<RelatedProblem> FindRelatedProblems(Transaction& tx,
                                                              const std::string& kernel_hash,
                                                              const std::string& job_name);

}  // namespace tunefleet::server
