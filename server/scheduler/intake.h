#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "core/job/plan.h"
#include "server/scheduler/clock.h"
#include "server/scheduler/targets/target_choice.h"
#include "server/store/searches.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

// From a request to a job in the queue.

// As TuningService.SubmitJob.
[[nodiscard]] v1::JobStatus SubmitJob(Database& database, const std::string& server_id,
                                      const v1::SubmitJobRequest& request);

struct SearchList {
  std::vector<NewSearch> searches;  // One for each target and group of workloads.
  std::exception_ptr fault;  // Some group has no space on any target, as far as seconds could tell.
};

[[nodiscard]] SearchList ListSearches(const Plan& plan, const std::vector<StoredTarget>& targets,
                                      const Clock& clock);

// The same, but it throws the fault.
[[nodiscard]] std::vector<NewSearch> CheckedSearches(const Plan& plan,
                                                     const std::vector<StoredTarget>& targets);

struct Submission {
  std::optional<std::string> idempotency_key{};
  std::string submitter{};
  int priority = 0;
  bool remeasure = false;
  std::optional<std::int64_t> parent_id{};
  std::vector<NewSearch> searches{};
  std::vector<std::string> notes{};
  std::vector<std::string> awaited_targets{};
};

// The new job's id, or that of the job that has the idempotency key already.
[[nodiscard]] std::int64_t EnqueueJob(Transaction& tx, const Plan& plan,
                                      const Submission& submission);

}  // namespace tunefleet::server
