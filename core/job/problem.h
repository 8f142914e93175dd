#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/expr/formula.h"
#include "core/job/bindings.h"
#include "core/job/data_files.h"
#include "core/job/flat_arguments.h"
#include "core/job/plan.h"
#include "core/space/space.h"
#include "tunefleet/v1/job.pb.h"

namespace tunefleet {

// The part of a job that needs no kernel: its parameters, workloads, `let`, constraints and data,
// and so all the names that the rest may use. It refers to the job.
class Problem {
 public:
  explicit Problem(const v1::Job& job);  // Throws Error.

  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }
  [[nodiscard]] const std::vector<WorkloadGroup>& groups() const { return groups_; }
  [[nodiscard]] const LetList& let() const { return let_; }
  [[nodiscard]] const std::vector<Formula>& constraints() const { return constraints_; }
  [[nodiscard]] const DataFiles& data() const { return data_; }
  [[nodiscard]] const std::vector<FlatArgument>& arguments() const { return arguments_; }

  // Those of parameters, workloads and `let`: what a placeholder may name.
  [[nodiscard]] const std::vector<std::string>& value_names() const { return value_names_; }
  // Those and the device's limits and the arguments with files: what an expression may name.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] bool IsParameter(std::string_view name) const;
  [[nodiscard]] bool IsValue(std::string_view name) const;

  // Throws Error if `text` does not parse or names something unknown. `noun` starts the message.
  [[nodiscard]] Formula Parse(std::string_view text, std::string field, std::string noun) const;

  // Throws Error unless `text` is one line whose placeholders name values. A shell's ${NAME} may
  // name anything.
  void RequireTemplate(std::string_view text, const std::string& field) const;

  // len() works for each data file whose name follows from what is given.
  [[nodiscard]] Bindings Bind(const Values& config, const Values& workload,
                              const Values& limits) const;

  [[nodiscard]] Space SpaceFor(const WorkloadGroup& group, const Values& limits) const;

  // The same, without the constraints that read the device's limits.
  [[nodiscard]] Space SpaceOnAnyDevice(const WorkloadGroup& group) const;
  [[nodiscard]] bool ConstraintsReadLimits() const;

 private:
  void Declare(const std::string& name, std::string_view role, const std::string& field);
  std::vector<Parameter> ReadAxes(const google::protobuf::RepeatedPtrField<v1::Parameter>& axes,
                                  std::string_view list);
  void ReadWorkloads();
  void ReadLet();
  [[nodiscard]] SpaceSpec SpecFor(const WorkloadGroup& group, const Values& limits) const;

  const v1::Job& job_;
  DataFiles data_;
  std::vector<FlatArgument> arguments_;
  std::map<std::string, std::string_view, std::less<>> roles_;  // "parameter", "workload value".
  std::vector<std::string> value_names_;
  std::vector<std::string> names_;
  std::vector<Parameter> parameters_;
  std::vector<WorkloadGroup> groups_;
  LetList let_;
  std::vector<Formula> constraints_;
};

// True if `formula` names a device's limit, directly or through `let`.
[[nodiscard]] bool ReadsLimits(const Formula& formula);

}  // namespace tunefleet
