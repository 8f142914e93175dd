#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/expr/formula.h"
#include "core/lookup/fallback.h"
#include "core/wire/values.h"
#include "tunefleet/v1/best.pb.h"
#include "tunefleet/v1/lookup_service.pb.h"

namespace tunefleet::lookup {

// A config on the caller's workload and device.
struct Situation {
  // From the caller's limits, else from those on record. Null if neither has it.
  [[nodiscard]] const v1::Value* Limit(const std::string& name) const;

  const ValueMap& config;
  const ValueMap& workload;
  const ValueMap& given_limits;
  const ValueMap& recorded_limits;
};

using Launches = google::protobuf::RepeatedPtrField<v1::LaunchGeometry>;

struct Assessment {
  // Why the config must not be used here. Empty if nothing speaks against it.
  std::string objection;
  // Why its constraints could not all be checked. Empty if they were.
  std::string doubt;
  // Empty for host code, and if they read a value that the situation lacks.
  Launches launches;
};

// A launch for any workload, as expressions.
struct LaunchExpressions {
  std::vector<Condition> conditions{};  // Assess objects unless they hold.
  // In a block, in the grid and in a cluster.
  std::string threads = "1.0";
  std::string blocks = "1.0";
  std::string cluster_blocks = "1.0";
  std::string shared_bytes = "0";
};

// The constraints and launches of a Usage, parsed once. Immutable.
class UsageRules {
 public:
  // Expressions that do not parse, which a later release may have written, become a doubt.
  explicit UsageRules(v1::Usage usage);

  [[nodiscard]] const v1::Usage& usage() const { return usage_; }
  // A Best that has this usage and nothing else, serialized.
  [[nodiscard]] const std::string& encoded_in_best() const { return encoded_in_best_; }

  [[nodiscard]] bool HasConstraintsOf(const UsageRules& other) const {
    return constraints_text_ == other.constraints_text_;
  }

  [[nodiscard]] Assessment Assess(const Situation& situation) const;

  // One for each of the launches that Assess gives. Of the workload, it reads only the names.
  [[nodiscard]] std::vector<LaunchExpressions> ExpressLaunches(const Situation& situation) const;

 private:
  struct StepRules {
    std::string entry;
    std::vector<Formula> block = {};
    std::vector<Formula> extent = {};  // In threads or in blocks.
    bool extent_is_threads = false;
    std::optional<Formula> shared_bytes = {};
    std::vector<Formula> cluster = {};
    bool cooperative = false;
  };

  void Parse();
  [[nodiscard]] Scope ScopeOf(const Situation& situation) const;
  void CheckConstraints(const Scope& scope, Assessment& assessment) const;
  [[nodiscard]] static v1::LaunchGeometry GeometryOf(const StepRules& step, const Scope& scope);
  [[nodiscard]] static LaunchExpressions Express(const StepRules& step, const Situation& situation);

  v1::Usage usage_;
  std::string encoded_in_best_;
  std::string constraints_text_;  // With the `let` entries.
  std::string parse_error_;
  LetList let_;
  std::vector<Formula> constraints_;
  std::vector<StepRules> steps_;
  std::vector<std::string> names_;         // All that they read.
  std::vector<std::string> launch_names_;  // Those that the launches read.
};

}  // namespace tunefleet::lookup
