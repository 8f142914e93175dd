#pragma once

#include <cstdint>
#include <filesystem>

#include "client/report/shown_search.h"

namespace tunefleet::client {

class TuningClient;

// A job as it is now, which need not have ended. Throws Error.
[[nodiscard]] ShownSource ShowJob(TuningClient& client, std::int64_t id);

// A Kernel Tuner cache or a T4 file. Throws Error.
[[nodiscard]] ShownSource ShowRecording(const std::filesystem::path& path);

}  // namespace tunefleet::client
