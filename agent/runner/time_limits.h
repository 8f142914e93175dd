#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "agent/worker/protocol/progress.h"
#include "platform/device/device.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet::agent {

// How long a worker may stay in one Stage. docs/measuring.md gives the reasons.
struct TimeLimits {
  // For a config, given how long a launch of the baseline takes. Without that, for the baseline.
  [[nodiscard]] static TimeLimits Of(const v1::Measure& measure, const Device& device,
                                     std::optional<double> baseline_ms = {});
  [[nodiscard]] static TimeLimits OfReference(const v1::Measure& measure, const Device& device);

  // The worker's own work grows with the buffers that it holds.
  [[nodiscard]] std::chrono::nanoseconds For(Stage stage, std::uint64_t buffer_bytes) const;

  std::chrono::nanoseconds compile{};
  std::chrono::nanoseconds load{};
  std::chrono::nanoseconds launch{};
};

}  // namespace tunefleet::agent
