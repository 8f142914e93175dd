#pragma once

#include <string>
#include <vector>

#include "tunefleet/v1/best.pb.h"
#include "tunefleet/v1/job.pb.h"

// What lookups need to know of a job (docs/lookups.md). None of it needs the job's data, or a job
// that has been checked.
namespace tunefleet {

// Its `name`, else its first entry point or its program.
[[nodiscard]] std::string NameOfJob(const v1::Job& job);

// Stored series are found by the digests in it, so a new key of job files adds to them only where a
// job uses it.
[[nodiscard]] v1::JobRules RulesOf(const v1::Job& job);

// The workload's names that choose a behaviour: small integers that no size or launch reads. A
// workload's only number, if it is positive, is taken for a size all the same.
[[nodiscard]] std::vector<std::string> FlagsOf(const v1::Job& job);

}  // namespace tunefleet
