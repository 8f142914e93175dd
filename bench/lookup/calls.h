#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace tunefleet::bench {

// Prints the latency and throughput of lookups beside those of an empty call, with 1 and with 8
// connections that each make one call at a time. The kinds of call take turns, so that a change in
// the machine's load falls on all alike. Throws Error for a wrong answer.
void CompareWithEmptyCall(const std::string& address, pid_t server, std::int64_t bests,
                          int seconds);

}  // namespace tunefleet::bench
