#pragma once

#include <string>
#include <vector>

#include "agent/pipeline/options.h"
#include "platform/device/device.h"

namespace tunefleet::agent {

// A device that the agent takes work for.
struct OfferedDevice {
  Device device;
  int slots = 1;  // As in v1::Device.
};

// The devices that the options allow and that match one of `patterns` (all, if there is none), in
// order of preference. Throws Error, saying why and what to pass, if that leaves none.
[[nodiscard]] std::vector<OfferedDevice> ChooseOffers(const Discovery& found,
                                                      const std::vector<std::string>& patterns,
                                                      const PipelineOptions& options);

}  // namespace tunefleet::agent
