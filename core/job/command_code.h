#pragma once

#include "core/job/file_tree.h"
#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// A whole program: how to build and run it. It refers to the job. Failures throw Error.
class CommandCode {
 public:
  CommandCode(const v1::Job& job, const Problem& problem);

  // Fills in `build`, `run` and `result`, given `environment`.
  void Resolve(const Bindings& bindings, ResolvedConfig& resolved) const;

 private:
  const v1::Command* command_;
  KeyedTree tree_;
};

}  // namespace tunefleet
