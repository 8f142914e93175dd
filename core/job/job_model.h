#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/argument_list.h"
#include "core/job/command_code.h"
#include "core/job/kernel_code.h"
#include "core/job/problem.h"
#include "core/job/scoring.h"
#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

namespace tunefleet {

// What is inside a Plan. Its parts refer to `job` and `problem`, so it stays where it was made.
struct JobModel {
  explicit JobModel(v1::Job given);  // Throws Error.
  JobModel(const JobModel&) = delete;
  JobModel& operator=(const JobModel&) = delete;

  // Throws Error unless `config` and `workload` have the job's names and can be passed to code.
  [[nodiscard]] Bindings Bind(const Values& config, const Values& workload,
                              const Values& limits) const;

  // All of a ResolvedConfig but a kernel's `build`, whose text is costly to make. `code` is
  // `kernel` or `reference`.
  [[nodiscard]] ResolvedConfig ResolveRun(const std::optional<KernelCode>& code,
                                          const Values& config, const Bindings& bindings) const;

  v1::Job job;
  Problem problem;
  Scoring scoring;
  std::optional<KernelCode> kernel;
  std::optional<KernelCode> reference;
  std::optional<CommandCode> command;
  ArgumentList arguments;
  std::vector<PassedName> passed_names;

  std::string name;
  std::vector<std::string> profiles;  // One for each objective.
  std::string kernel_hash;
  // The hashes of the kernel and the reference without their comments and layout.
  std::string code_key;
  std::string reference_code_key;
  std::string key_of_unresolved_fields;
  std::optional<Values> baseline;
  v1::Verification verification = v1::VERIFICATION_NONE;
  bool compares_with_baseline = false;
  std::vector<std::string> permissions;
};

}  // namespace tunefleet
