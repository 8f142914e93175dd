#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/tunectl/best_query.h"
#include "tunefleet/v1/best.pb.h"

// What `best` asks for where its flags leave something open. `stored` are the kernel's bests.
namespace tunefleet::client {

// `here` are this machine's targets for the kernel, in order of preference. Of those that the query
// allows, it is the first that has a best, or whose device has, or else the first. A device that is
// not here gets the toolkit of its newest best. Throws Error for a pattern that matches several
// names, and if there is no device to default to.
[[nodiscard]] v1::Target ChooseTarget(const BestQuery& query, std::span<const v1::Target> here,
                                      std::span<const v1::Best> stored);

struct ChosenWorkload {
  Values values;
  std::vector<std::string> left_open;  // Names that have several values, and were not given.
};

// For what it leaves open: "--workload n=VALUE (tuned for 512, 1024)", and so on.
[[nodiscard]] std::string NeededWorkloadFlags(const BestQuery& query,
                                              std::span<const v1::Best> stored);

// The query's values, in the types that the job file or else the bests have for them, and the value
// of every other name that has only one there.
[[nodiscard]] ChosenWorkload ChooseWorkload(const BestQuery& query,
                                            std::span<const v1::Best> stored);

}  // namespace tunefleet::client
