#pragma once

#include "agent/runner/resident_worker.h"
#include "agent/runner/run_context.h"

// Requests for one config. What goes wrong is in the measurement; they throw only kCancelled.
namespace tunefleet::agent {

// `trial` lacks only its spec.
[[nodiscard]] worker::Reply RunTrial(ResidentWorker& worker, const RunContext& context,
                                     const CompiledConfig& compiled, const worker::Trial& trial,
                                     const TimeLimits& limits);

// Verifies `compiled` without timing it. With `record`, its outputs become the context's right
// ones.
[[nodiscard]] v1::Measurement RunUntimed(ResidentWorker& worker, const RunContext& context,
                                         const CompiledConfig& compiled, bool record,
                                         const TimeLimits& limits);

// Makes the outputs of `reference` the context's right ones.
[[nodiscard]] v1::Measurement RecordReference(ResidentWorker& worker, const RunContext& context,
                                              const Values& baseline,
                                              const CompiledReference& reference,
                                              const TimeLimits& limits);

}  // namespace tunefleet::agent
