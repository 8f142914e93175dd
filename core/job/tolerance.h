#pragma once

#include <optional>

#include "core/job/element_type.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// For an output of `type`. Its own `rtol` and `atol` go before those of `verify`.
[[nodiscard]] Tolerance ResolveTolerance(ElementType type, std::optional<double> rtol,
                                         std::optional<double> atol, const v1::Verify& verify);

// `output` is a v1::Argument or a v1::CommandOutput.
[[nodiscard]] std::optional<double> OwnRtol(const auto& output) {
  return output.has_rtol() ? std::optional(output.rtol()) : std::nullopt;
}
[[nodiscard]] std::optional<double> OwnAtol(const auto& output) {
  return output.has_atol() ? std::optional(output.atol()) : std::nullopt;
}

}  // namespace tunefleet
