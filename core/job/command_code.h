#pragma once

#include <vector>

#include "core/job/file_tree.h"
#include "core/job/output_rule.h"
#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// A whole program: how to build and run it. It refers to the job. Failures throw Error.
class CommandCode {
 public:
  CommandCode(const v1::Job& job, const Problem& problem);

  // Whether any output is compared with an expected file, and whether any is with the baseline's.
  [[nodiscard]] bool has_answered() const;
  [[nodiscard]] bool has_unanswered() const;

  // Fills in `build`, `run`, `result` and `outputs`, given `environment`.
  void Resolve(const Bindings& bindings, ResolvedConfig& resolved) const;

 private:
  const v1::Command* command_;
  KeyedTree tree_;
  std::vector<OutputRule> outputs_;  // None if verification is off.
};

}  // namespace tunefleet
