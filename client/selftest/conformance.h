#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "client/selftest/findings.h"

namespace tunefleet::selftest {

// Runs tunefleet-conformance on one device, with its files in `folder`. Returns how many tests
// passed, or throws Error with those that did not.
std::string CheckConformance(const TestedDevice& tested, const std::filesystem::path& folder,
                             const std::stop_token& stop);

}  // namespace tunefleet::selftest
