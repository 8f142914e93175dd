#pragma once

#include "core/search/proposer.h"

namespace tunefleet {

// To add a strategy, write its file, declare its row here and list it in strategy.cc.

StrategyKind AutoKind();
StrategyKind BruteForceKind();
StrategyKind RandomKind();
StrategyKind GeneticAlgorithmKind();
StrategyKind SimulatedAnnealingKind();
StrategyKind ParticleSwarmKind();
StrategyKind FireflyKind();
StrategyKind DifferentialEvolutionKind();
StrategyKind BasinHoppingKind();
StrategyKind DualAnnealingKind();
StrategyKind MultiStartKind();
StrategyKind GreedyMultiStartKind();
StrategyKind OrderedMultiStartKind();
StrategyKind IteratedLocalSearchKind();
StrategyKind MinimizeKind();
StrategyKind GreyWolfKind();
StrategyKind VariableNeighborhoodKind();

}  // namespace tunefleet
