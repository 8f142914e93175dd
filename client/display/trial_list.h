#pragma once

#include <span>
#include <string>

#include "tunefleet/v1/job.pb.h"
#include "tunefleet/v1/trial.pb.h"

// A job's trials, for people.
namespace tunefleet::client {

// A table for each workload and target: the best by the job's objective first, failures last.
[[nodiscard]] std::string TrialsTable(std::span<const v1::Trial> trials, const v1::Job& job);

// A paragraph for each, with its whole message and what the kernel printed. `order` is that of the
// job's parameters.
[[nodiscard]] std::string FailedTrialsText(std::span<const v1::Trial> trials,
                                           std::span<const std::string> order);

}  // namespace tunefleet::client
