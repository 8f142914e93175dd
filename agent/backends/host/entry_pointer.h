#pragma once

#include <string_view>

namespace tunefleet::agent {

// C and C++ entries are reached through variables that point to them, named with this prefix. The
// compiler thus resolves namespaces and templates, and keeps static functions.
inline constexpr std::string_view kEntryPointerPrefix = "tunefleet_entry_";

}  // namespace tunefleet::agent
