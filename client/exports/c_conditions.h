#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "core/lookup/fallback.h"

namespace tunefleet::client {

// A number that is known only when the generated code runs.
struct CVariable {
  std::string code;
  bool is_float = false;
};

struct CNames {
  Values constants;
  std::map<std::string, CVariable> variables;
};

// Statements that return 0 unless all of the conditions hold, as the expression language has it.
// They need ArithmeticInC, and are empty if `names` settle that they hold. Nothing if they can
// never hold, or read a name that has no value. Throws Error, naming it, for one that C cannot
// compute to the last bit without a library.
[[nodiscard]] std::optional<std::string> ConditionsInC(
    const std::vector<lookup::Conditions>& groups, const CNames& names);

}  // namespace tunefleet::client
