#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "tunefleet/v1/best.pb.h"

namespace tunefleet::library {

// What a compiler needs in order to build a kernel as the tuner built it.
class Compilation {
 public:
  Compilation() = default;  // Of nothing.

  // Throws Error if a value that `usage` passes is missing or cannot be written as code.
  Compilation(const v1::Usage& usage, const Values& config, const Values& workload,
              const Values& limits);

  // With every value as a macro. Throws Error likewise, and for a name that is no identifier.
  [[nodiscard]] static Compilation OfMacros(const Values& values);

  [[nodiscard]] const std::string& definitions() const { return definitions_; }
  [[nodiscard]] const std::vector<std::string>& flags() const { return flags_; }
  [[nodiscard]] const std::vector<std::string>& options() const { return options_; }

  [[nodiscard]] std::string Apply(std::string_view source) const;

 private:
  std::string definitions_;
  std::vector<std::string> flags_;
  std::vector<std::string> options_;
  Values unroll_values_;  // Of which the unroll factors may change the source.
};

}  // namespace tunefleet::library
