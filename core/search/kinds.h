#pragma once

#include "core/search/proposer.h"

namespace tunefleet {

// To add a strategy, write its file, declare its row here and list it in strategy.cc.

StrategyKind BruteForceKind();
StrategyKind RandomKind();

}  // namespace tunefleet
