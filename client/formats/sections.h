#pragma once

#include <vector>

#include "client/formats/field.h"
#include "tunefleet/v1/job.pb.h"

// The parts of a job file that name no source files. `root` is its top level. All throw Error.
namespace tunefleet::formats {

// A list of values, an expression that gives one, or a single value.
[[nodiscard]] std::vector<Value> ReadValueList(const Field& field);

// The parameter's own value that `given` stands for, so that 1 finds 1.0 and true; else `given`.
[[nodiscard]] Value AmongValues(const Value& given, const v1::Parameter& parameter);

// parameters, specialize, workloads, let, constraints, baseline, winner and weights.
void ReadSpaceSections(const Field& root, v1::Job& job);

// One for each of the job's workloads, which were either crossed or listed one by one.
[[nodiscard]] std::vector<double> ReadWeights(const Field& field, bool are_crossed,
                                              const v1::Job& job);

// An element type in any case, or the name of one of the job's values.
[[nodiscard]] std::string ReadTypeName(const Field& field, const v1::Job& job);

// launch, arguments, steps, environment, and all of verify but the reference's kernel.
void ReadRunSections(const Field& root, v1::Job& job);

// name, measure, metrics, objective, require, profile, search, targets and tune_on_miss.
void ReadSettingSections(const Field& root, v1::Job& job);

}  // namespace tunefleet::formats
