#pragma once

#include <cstdint>
#include <vector>

#include "client/compare/comparison.h"
#include "tunefleet/v1/best.pb.h"

// Where the sides of a comparison come from. Both throw Error.
namespace tunefleet::client {

class TuningClient;

// What the finals of a job found. It must have ended, and not be an import.
[[nodiscard]] std::vector<SideResult> ResultsOfJob(TuningClient& client, std::int64_t id);

// Stored bests, as they were timed when they were published.
[[nodiscard]] std::vector<SideResult> ResultsOfBests(TuningClient& client,
                                                     const std::vector<v1::Best>& bests);

}  // namespace tunefleet::client
