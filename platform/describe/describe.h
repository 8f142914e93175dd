#pragma once

#include "platform/device/device.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet {

// The target by which the server knows `device`.
[[nodiscard]] v1::Target TargetOf(const Device& device);

// `device` as an agent offers it: in service, and with no slots yet.
[[nodiscard]] v1::Device ToProto(const Device& device);

}  // namespace tunefleet
