#pragma once

#include <string>
#include <string_view>

namespace tunefleet::client {

// The contents of a .gz file that holds `bytes`. Equal bytes give equal files.
[[nodiscard]] std::string Gzipped(std::string_view bytes);

}  // namespace tunefleet::client
