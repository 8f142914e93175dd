#pragma once

#include <string>

#include "client/lib/compilation.h"
#include "client/lib/query.h"
#include "client/lib/server_visit.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::library {

struct Answer {
  int source = 0;  // A TUNEFLEET_SOURCE_* constant.
  std::string note;
  Values config;
  Values measured_workload;
  v1::GetBestConfigResponse response;  // Empty for the default config.
  Compilation compilation;
};

// Recalls or asks what the server says, else reads the cache, else a file of bests, and else gives
// the default config. It throws nothing but std::bad_alloc. Thread-safe.
[[nodiscard]] Answer FindAnswer(const Query& query);

// What the program's own runs of the kernel count for: the target that a lookup would ask for. If
// the kernel has no best yet, the compiler is the one that built the program. Throws Error.
[[nodiscard]] v1::Target TargetOfRuns(const Query& query, Allowance& allowance,
                                      ServerVisit& server);

// The TUNEFLEET_MATCH_* bit of a kind of match.
[[nodiscard]] int MatchBit(v1::Match match);

}  // namespace tunefleet::library
