#pragma once

#include <filesystem>

#include "agent/main/flags.h"

namespace tunefleet::agent {

// Has workers isolated by all the means that work on this node, which it tries in `scratch`, unless
// the flags say otherwise. Throws Error if none works and the agent has credentials.
void IsolateWorkers(const AgentFlags& flags, const std::filesystem::path& scratch,
                    PipelineOptions& options);

}  // namespace tunefleet::agent
