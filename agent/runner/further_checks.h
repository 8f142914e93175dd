#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/runner/single_runs.h"

namespace tunefleet::agent {

// Verifies configs where their trials did not, without timing them. It lasts for one call of
// TimingWorker.
class FurtherChecks {
 public:
  // `source_ms` is how long the right outputs of `context` took, by the clock.
  FurtherChecks(ResidentWorker& worker, const RunContext& context, const TimeLimits& limits,
                double source_ms)
      : worker_(worker), context_(context), limits_(limits), source_ms_(source_ms) {}

  // Nothing if the job has no other data, or no right outputs can be had for them. With
  // `only_signed`, data that are merely drawn again do not count.
  [[nodiscard]] std::optional<v1::Measurement> OnOtherData(
      const CompiledConfig& compiled, const CompiledConfig& baseline,
      const std::optional<CompiledReference>& reference, OtherOutputs& outputs, bool only_signed);

  // Fills in the `neighbours` of those `results` of `task` that are ok.
  void OnNeighbours(const FinalTask& task, std::span<v1::Measurement> results);

 private:
  using Outcomes = std::vector<std::pair<std::size_t, v1::Measurement>>;  // By contender.

  [[nodiscard]] TimeLimits ReferenceLimits(const CompiledReference& reference) const;
  [[nodiscard]] Outcomes OnNeighbour(const NeighbourTask& neighbour, const Values& baseline,
                                     std::span<const v1::Measurement> results);

  ResidentWorker& worker_;
  const RunContext& context_;
  const TimeLimits limits_;
  const double source_ms_;
};

}  // namespace tunefleet::agent
