#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "client/selftest/findings.h"

namespace tunefleet::selftest {

struct Options {
  std::vector<std::string> device_patterns;  // Empty: all devices.
  std::chrono::seconds time_limit;           // What has not ended by then has failed.
  std::function<void(const Device&, const Check&)> on_check;  // From several threads at once.
};

// Tries this machine's devices in a temporary folder, with servers that are gone when it returns.
// On SIGINT or SIGTERM it clears up, and then ends the process with that signal.
//
// It changes this process's environment, so no other thread may be running.
[[nodiscard]] Findings RunSelftest(const Options& options);

}  // namespace tunefleet::selftest
