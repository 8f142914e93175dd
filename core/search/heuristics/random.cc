// Configs in a random order. Brute force is shuffled too, so that stopping it early leaves a fair
// sample, and so that a device that drifts favours no part of the space.

#include "core/search/kinds.h"

namespace tunefleet {

StrategyKind BruteForceKind() { return {.name = "brute_force", .aliases = {"exhaustive"}}; }

StrategyKind RandomKind() { return {.name = "random", .aliases = {"random_sample"}}; }

}  // namespace tunefleet
