#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/best.pb.h"

namespace tunefleet {

// A best's v1::Usage, ready to be applied to any workload and device without its job. Immutable,
// cheap to copy and thread-safe. `limits` are keyed as in v1::Target.
class UsageRules {
 public:
  // Throws Error if an expression does not parse.
  explicit UsageRules(const v1::Usage& usage);

  // True if `config` satisfies the constraints. One that cannot be evaluated, as when it names a
  // value that is not given, is not satisfied.
  [[nodiscard]] bool Admits(const Values& config, const Values& workload,
                            const Values& limits) const;

  // Each step's entry point and launch, without arguments; see FindExceededLimit. Nothing if they
  // cannot be evaluated.
  [[nodiscard]] std::optional<std::vector<ResolvedStep>> Steps(const Values& config,
                                                               const Values& workload,
                                                               const Values& limits) const;

  // The compiler options, expanded. Nothing if a value that they name cannot be evaluated.
  [[nodiscard]] std::optional<std::vector<std::string>> Options(const Values& config,
                                                                const Values& workload,
                                                                const Values& limits) const;

  // The lines that the tuner put above the source. Throws Error if a value is missing.
  [[nodiscard]] std::string Definitions(const Values& config, const Values& workload) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace tunefleet
