#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job/plan.h"
#include "server/store/fleet.h"
#include "server/store/jobs.h"

namespace tunefleet::server {

// What a search is about.
struct SearchContext {
  Plan plan;
  JobFence fence;
  JobTerms terms;
  Capabilities needs;
  std::int64_t search_id = 0;
  std::int64_t target_id = 0;
  v1::Target target{};
  Values limits{};
  WorkloadGroup group;
  std::vector<std::int64_t> problem_ids{};  // One for each workload.
  std::vector<Values> cover{};              // Once it has been chosen: the configs that may win.

  [[nodiscard]] bool IsOutsideCover(const Values& config) const {
    return !cover.empty() && std::ranges::count(cover, config) == 0;
  }
  [[nodiscard]] std::size_t workload_count() const { return group.workloads.size(); }
};

// How one config did on each of a search's workloads.
struct MeasuredConfig {
  Values config;
  std::vector<v1::Measurement> measurements;

  // The first that failed, or null.
  [[nodiscard]] const v1::Measurement* failure() const {
    for (const v1::Measurement& measurement : measurements) {
      if (measurement.status() != v1::TRIAL_STATUS_OK) return &measurement;
    }
    return nullptr;
  }

  struct Effort {
    double compile_ms = 0;
    double run_ms = 0;
  };

  // Over all workloads. Nothing after a time-out, which has no time and would seem to be quick.
  [[nodiscard]] std::optional<Effort> effort() const {
    Effort sum;
    for (const v1::Measurement& measurement : measurements) {
      if (measurement.status() == v1::TRIAL_STATUS_TIMEOUT) return std::nullopt;
      sum.compile_ms += measurement.compile_ms();
      sum.run_ms += measurement.time_ms();
    }
    return sum;
  }
};

// Runs `work` in a transaction that commits only while the job is still this server's to plan.
// Throws kCancelled if it is not.
template <typename Work>
auto TransactFenced(Database& database, const JobFence& fence, const Work& work) {
  return database.Transact([&](Transaction& tx) {
    HoldFence(tx, fence);
    return work(tx);
  });
}

}  // namespace tunefleet::server
