#pragma once

#include <string>
#include <vector>

#include "client/selftest/findings.h"

namespace tunefleet::selftest {

// The machine's software, its devices that match one of `patterns` and the backends that it
// lacks. No pattern means all, with one version of each host compiler. Nothing in it names the host
// or a user, or is secret.
[[nodiscard]] Findings SurveyMachine(const std::vector<std::string>& patterns);

}  // namespace tunefleet::selftest
