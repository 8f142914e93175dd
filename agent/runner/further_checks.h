#pragma once

#include <span>

#include "agent/runner/run_context.h"

// These verify configs where their trials did not, without timing them.
namespace tunefleet::agent {

// Nothing if the job has no other data, or no right outputs can be had for them. With
// `only_other_ranges`, data that are merely drawn again do not count.
[[nodiscard]] std::optional<v1::Measurement> CheckOnOtherData(const RunContext& context,
                                                              const CompiledConfig& compiled,
                                                              bool only_other_ranges);

// Fills in the `neighbours` of those `results` of `task` that are ok.
void CheckOnNeighbours(const RunContext& context, const FinalTask& task,
                       std::span<v1::Measurement> results);

}  // namespace tunefleet::agent
