#pragma once

#include <vector>

#include "client/formats/field.h"
#include "tunefleet/v1/job.pb.h"

// The parts of a job file that name no source files. `root` is its top level. All throw Error.
namespace tunefleet::formats {

// A list of values, an expression that gives one, or a single value.
[[nodiscard]] std::vector<Value> ReadValueList(const Field& field);

// parameters, specialize, workloads, let, constraints, baseline, winner and weights.
void ReadSpaceSections(const Field& root, v1::Job& job);

// One for each of the job's workloads, which were either crossed or listed one by one.
[[nodiscard]] std::vector<double> ReadWeights(const Field& field, bool are_crossed,
                                              const v1::Job& job);

// launch, arguments, steps, environment, and all of verify but the reference's kernel.
void ReadRunSections(const Field& root, v1::Job& job);

// name, measure, metrics, objective, profile, search, targets and tune_on_miss.
void ReadSettingSections(const Field& root, v1::Job& job);

// Whether it is a T1 tuning problem, as Kernel Tuner and KTT write them.
[[nodiscard]] bool IsT1(const Field& root);

// The parameters and constraints of one, in either dialect.
void ReadT1Space(const Field& root, v1::Job& job);

}  // namespace tunefleet::formats
