#pragma once

#include <cstdint>

#include "server/store/database.h"
#include "tunefleet/v1/lookup_service.pb.h"

// Made-up bests, numbered from 0, of the shape of a tuned matrix product. Each kernel has 25
// workloads on each of 4 targets.
namespace tunefleet::bench {

[[nodiscard]] v1::Best NumberedBest(std::int64_t number);

// As libtunefleet sends it, with all the device's limits. Without `exact`, its workload is untuned.
[[nodiscard]] v1::GetBestConfigRequest RequestForBest(std::int64_t number, bool exact);

// Stores the first `count` in an empty database, in bulk.
void StoreBests(server::Database& database, std::int64_t count);

// Publishes one more, as a final does.
void PublishNumberedBest(server::Database& database, std::int64_t number);

}  // namespace tunefleet::bench
