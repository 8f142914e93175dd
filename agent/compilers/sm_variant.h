#pragma once

#include <string>
#include <string_view>

#include "agent/inputs/lines.h"

namespace tunefleet::agent {

// `name` is an option's, without its dashes.
[[nodiscard]] inline bool IsArchitectureOption(std::string_view name) {
  return name == "arch" || name == "gpu-architecture" || name == "code" || name == "gpu-code" ||
         name == "gencode" || name == "generate-code";
}

// The card decides the architecture. The `value` of such an option can only choose a variant of it
// such as sm_90a, which has the instructions that no other has.
[[nodiscard]] inline std::string WithVariantIn(std::string_view value, std::string architecture) {
  const std::string number = std::to_string(LeadingNumber(TextAfter(architecture, "_")));
  for (const std::string& variant : {number + "a", number + "f"}) {
    if (Mentions(value, "_" + variant)) architecture = "sm_" + variant;
  }
  return architecture;
}

}  // namespace tunefleet::agent
