#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/lookup/best_index.h"
#include "server/store/database.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::server {

struct MissCount {
  BestKey key;
  std::int64_t count = 0;
  std::chrono::system_clock::time_point last_time;
};

// Past this many keys, the rarest are forgotten.
inline constexpr int kMostStoredMisses = 10'000;

// Adds to the stored counts. No key may be given twice.
void StoreMisses(Transaction& tx, const std::vector<MissCount>& misses);

// Leaves out keys that have a best by now.
[[nodiscard]] v1::ListMissesResponse ListMisses(Transaction& tx,
                                                const v1::ListMissesRequest& request);

// A miss that a job's tune_on_miss has not yet taken up or turned down.
struct OpenMiss {
  std::string id;
  BestKey key;
  std::int64_t target_id = 0;
  std::int64_t parent_id = 0;  // The latest job with tune_on_miss for its kernel and profile.
};

// Those on one of `target_ids`, but not of `except_parents`, most frequent first.
[[nodiscard]] std::vector<OpenMiss> ReadOpenMisses(Transaction& tx,
                                                   const std::vector<std::int64_t>& target_ids,
                                                   const std::vector<std::int64_t>& except_parents);

// `job_id` is the job that was queued for it, if any.
void CloseMiss(Transaction& tx, const OpenMiss& miss, std::optional<std::int64_t> job_id);

// How many jobs this one's tune_on_miss has queued in the last hour. Others who ask wait for the
// end of this transaction.
[[nodiscard]] std::int64_t CountRecentChildren(Transaction& tx, std::int64_t parent_id);

// From the columns kernel_hash, profile, device, toolkit and workload.
[[nodiscard]] BestKey BestKeyIn(const Row& row);

}  // namespace tunefleet::server
