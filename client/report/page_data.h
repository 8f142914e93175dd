#pragma once

#include <vector>

#include "client/display/json.h"
#include "client/report/report.h"
#include "client/report/shown_search.h"

namespace tunefleet::client {

// All that the scripts in page/ read. A config is a list of indices into its parameters' values,
// trials are stored by column, and what is not known is null.
[[nodiscard]] Json PageData(const std::vector<ShownSource>& sources,
                            const std::vector<Analysis>& analyses);

}  // namespace tunefleet::client
