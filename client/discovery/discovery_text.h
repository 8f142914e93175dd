#pragma once

#include <optional>
#include <string>

#include "platform/device/device.h"

// What tunefleet-devices prints: a line of JSON for each device or missing backend, then "end".
namespace tunefleet::client {

// Without Device::compilers.
[[nodiscard]] std::string DiscoveryToText(const Discovery& found);

// Nothing if the text is cut short.
[[nodiscard]] std::optional<Discovery> DiscoveryFromText(const std::string& text);

}  // namespace tunefleet::client
