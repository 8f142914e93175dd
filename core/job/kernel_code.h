#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/identity/record_digest.h"
#include "core/job/file_tree.h"
#include "core/job/launch_rule.h"
#include "core/job/passing.h"
#include "core/job/problem.h"
#include "core/job/resolved.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// A job's kernel or its reference: what to compile, and how to launch it. It refers to the job.
// Failures throw Error.
class KernelCode {
 public:
  struct Step {
    std::string entry;
    v1::Launch given_launch = {};
    std::optional<LaunchRule> launch = {};  // Nothing for host code.
    std::vector<std::size_t> arguments = {};
  };

  [[nodiscard]] static KernelCode OfJob(const v1::Job& job, const Problem& problem);
  [[nodiscard]] static KernelCode OfReference(const v1::Job& job, const Problem& problem);

  [[nodiscard]] const v1::Kernel& kernel() const { return *kernel_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::vector<PassedName>& passed_names() const { return passed_names_; }

  // True if the argument at `index` is copied to its symbol, rather than passed by position.
  [[nodiscard]] bool HasSymbolFor(std::size_t index) const { return has_symbol_[index]; }

  [[nodiscard]] std::vector<ResolvedStep> ResolveSteps(const Bindings& bindings) const;
  [[nodiscard]] ResolvedBuild ResolveBuild(const Bindings& bindings,
                                           const std::vector<ResolvedArgument>& arguments) const;

  // Adds all that a compilation rests on, apart from the sources, the definitions and any path.
  void AddToKey(const Bindings& bindings, RecordDigest& digest) const;

 private:
  KernelCode(const v1::Job& job, const v1::Kernel& kernel, const Problem& problem,
             std::string field);

  void CheckPaths(const Problem& problem) const;
  void AddStep(v1::Step step, const std::string& field, const Problem& problem);
  [[nodiscard]] std::vector<std::size_t> ArgumentsOf(const v1::Step& step, const Problem& problem,
                                                     const std::string& field) const;
  void ChoosePassing();
  void KeepNeededPython();
  void JoinSources(const Bindings& bindings, ResolvedBuild& build) const;
  [[nodiscard]] std::vector<std::string> SourcePaths(const Bindings& bindings) const;

  const v1::Job* job_;
  const v1::Kernel* kernel_;
  std::string field_;
  KeyedTree tree_;
  std::vector<Step> steps_;
  std::vector<bool> has_symbol_;
  std::vector<PassedName> passed_names_;
};

}  // namespace tunefleet
