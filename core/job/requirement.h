#pragma once

#include <optional>
#include <string>

#include "core/expr/formula.h"
#include "core/job/breach.h"

namespace tunefleet {

// One of a job's `require` conditions. Immutable.
class Requirement {
 public:
  // `let` ends with the job's metrics. Throws Error about `field` if `text` does not parse.
  Requirement(const std::string& text, const std::string& field, LetList let);

  [[nodiscard]] const Formula& formula() const { return formula_; }

  // Nothing if it holds. `scope` has the job's values and what a trial recorded.
  [[nodiscard]] std::optional<Breach> Check(const Scope& scope) const;

 private:
  [[nodiscard]] std::optional<double> NumberOf(const std::string& text, const Scope& scope) const;
  [[nodiscard]] double DistanceIn(const Scope& scope) const;

  LetList let_;
  Formula formula_;
};

}  // namespace tunefleet
