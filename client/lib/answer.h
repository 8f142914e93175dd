#pragma once

#include <string>

#include "client/lib/compilation.h"
#include "client/lib/query.h"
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

// Asks the server, else the cache, else a file of bests, and else gives the default config. It
// throws nothing but std::bad_alloc. Thread-safe.
[[nodiscard]] Answer FindAnswer(const Query& query);

// The TUNEFLEET_MATCH_* bit of a kind of match.
[[nodiscard]] int MatchBit(v1::Match match);

}  // namespace tunefleet::library
