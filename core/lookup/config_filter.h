#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/job/requirement.h"
#include "core/lookup/usage_rules.h"

// What a job's rules say about a config, and about other jobs.
namespace tunefleet::lookup {

// Equal, or the same number in another type.
[[nodiscard]] bool Alike(const Value& a, const Value& b);

// The parameters that have a single value.
[[nodiscard]] Values PinsOf(const v1::JobRules& rules);

// They agree in their arguments and launches, apart from what their workloads account for.
[[nodiscard]] bool SameForm(const v1::JobRules& a, const v1::JobRules& b);

// They agree in their arguments, launches and single-valued parameters.
[[nodiscard]] bool SameProblem(const v1::JobRules& a, const v1::JobRules& b);

// They pose one problem, or `wide` tunes what `narrow` leaves at one of the same values.
[[nodiscard]] bool Widens(const v1::JobRules& wide, const v1::JobRules& narrow);

// A config of one may compute something else than the other asks for.
[[nodiscard]] bool Conflicts(const v1::JobRules& a, const v1::JobRules& b);

// Why a job with these `fixed` values is not for a caller with this default config. Empty if it is.
[[nodiscard]] std::string FindContradiction(const ValueMap& fixed, const ValueMap& default_config);

// Tells the configs that a job could have produced. Immutable.
class ConfigFilter {
 public:
  explicit ConfigFilter(v1::JobRules rules);  // Throws Error for a value that is unset.

  [[nodiscard]] const v1::JobRules& rules() const { return rules_; }
  [[nodiscard]] const Values& pins() const { return pins_; }

  [[nodiscard]] bool HasConstraintsOf(const UsageRules& usage) const {
    return constraints_.HasConstraintsOf(usage);
  }

  // These two add to `assessment`, unless it has an objection already.
  void CheckValues(const ValueMap& config, Assessment& assessment) const;
  void CheckConstraints(const Situation& situation, Assessment& assessment) const;

  // A requirement that the best's metrics break, or cannot be held to, where it was tuned.
  [[nodiscard]] std::optional<Breach> FindBreach(const v1::Best& best,
                                                 const ValueMap& limits) const;
  void CheckRequirements(const v1::Best& best, const ValueMap& limits,
                         Assessment& assessment) const;

  // Why the job could not have produced the best. Empty if it could, for all that is known.
  [[nodiscard]] std::string Objection(const v1::Best& best, const ValueMap& limits) const;

 private:
  v1::JobRules rules_;
  Values pins_;
  std::vector<std::vector<Value>> values_;  // For each parameter, sorted.
  UsageRules constraints_;
  LetList let_;  // Null if the requirements do not parse, as a later release's may not.
  std::vector<Requirement> requirements_;
};

}  // namespace tunefleet::lookup
