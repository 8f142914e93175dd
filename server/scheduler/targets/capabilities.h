#pragma once

#include <string>

#include "core/job/plan.h"
#include "server/store/fleet.h"
#include "tunefleet/v1/agent_service.pb.h"

namespace tunefleet::server {

// Whether a device can run a job comes down to a comparison of words, which the queue can make too.

[[nodiscard]] Capabilities CapabilitiesOf(const v1::Device& device, const v1::Hello& hello);
[[nodiscard]] Capabilities NeedsOf(const Plan& plan);
[[nodiscard]] bool Covers(const Capabilities& capabilities, const Capabilities& needs);

// Why they do not cover the needs, about a device: "its agent lacks --allow cpu".
[[nodiscard]] std::string DescribeLack(const Capabilities& capabilities, const Capabilities& needs);

// Whether `program` selects the device's toolkit.
[[nodiscard]] bool HasCompiler(const Capabilities& capabilities, const std::string& program);

}  // namespace tunefleet::server
