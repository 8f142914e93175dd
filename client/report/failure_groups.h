#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/report/shown_search.h"

namespace tunefleet::client {

// The trials that failed with one cause.
struct FailureGroup {
  std::size_t cause = 0;
  std::size_t count = 0;
  std::size_t example = 0;  // The index of the first.
  // What they all have, and are unlikely to share by chance: "tile=8", "block from 512 to 1024".
  std::vector<std::string> traits{};
  std::size_t others_with_traits = 0;  // Trials that have all of those, and are not in the group.
};

// The largest `most` groups, largest first.
[[nodiscard]] std::vector<FailureGroup> GroupFailures(const ShownSearch& search, std::size_t most);

}  // namespace tunefleet::client
