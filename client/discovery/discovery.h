#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "platform/device/device.h"

namespace tunefleet::client {

enum class DevicesFor : std::uint8_t {
  kTuning,   // As DiscoverDevices gives them.
  kLookups,  // With the CUDA cards that lack NVRTC. Of the host's compilers only the first.
};

// A backend's devices. It starts the backend's driver in this process.
[[nodiscard]] Discovery DiscoverInProcess(const std::string& backend, DevicesFor purpose);

// The same from the program tunefleet-devices, so that no driver starts, hangs or crashes here. It
// gets the vendors' libraries that this process has loaded. It is fit for other people's programs:
// it calls no fork(), starts no thread and changes no signal's action. `visible_cards`, unless it
// is empty, is its CUDA_VISIBLE_DEVICES.
//
// Throws Error: kUnavailable if there is no answer within `limit`; kFailedPrecondition if the
// program cannot be run, or ends without an answer.
[[nodiscard]] Discovery DiscoverInChild(const std::string& backend, DevicesFor purpose,
                                        std::chrono::milliseconds limit,
                                        const std::string& visible_cards = {});

// Whether that program is installed.
[[nodiscard]] bool CanDiscoverInChild();

}  // namespace tunefleet::client
