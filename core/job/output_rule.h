#pragma once

#include <string>

#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// One of a command's `outputs`, checked. It refers to the job and the problem. Failures throw
// Error.
class OutputRule {
 public:
  OutputRule(const v1::Job& job, int index, const Problem& problem);

  [[nodiscard]] bool is_compared() const { return compare_ != v1::COMPARE_NONE; }
  [[nodiscard]] bool has_expected() const { return !expected_.empty(); }

  [[nodiscard]] ResolvedOutput Resolve(const Bindings& bindings) const;

 private:
  const v1::CommandOutput* given_;
  const Problem* problem_;
  std::string field_;
  std::string expected_;  // A data file's path, if the job gives one.
  v1::Compare compare_ = v1::COMPARE_NONE;
};

}  // namespace tunefleet
