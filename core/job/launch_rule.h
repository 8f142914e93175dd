#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/expr/formula.h"
#include "core/job/bindings.h"
#include "core/job/resolved.h"
#include "core/language/language.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// A v1::Launch, parsed. Failures throw Error.
class LaunchRule {
 public:
  LaunchRule(const v1::Launch& launch, const Language& language, const LetList& let,
             const std::string& field);

  // Every expression of it.
  [[nodiscard]] std::vector<Formula> Formulas() const;

  [[nodiscard]] ResolvedLaunch Resolve(const Bindings& bindings) const;

 private:
  std::vector<Formula> block_;
  std::vector<Formula> threads_;
  std::vector<Formula> grid_;
  std::optional<Formula> shared_bytes_;
  std::vector<Formula> cluster_;
  bool cooperative_;
};

}  // namespace tunefleet
