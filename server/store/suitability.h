#pragma once

#include <string>

namespace tunefleet::server {

// Throws kFailedPrecondition, with what to do, for a database that would fail the server only
// later: one that is not in UTF-8, or that a pooler shares out by the transaction. Otherwise it
// throws as Connection does.
void RequireSuitable(const std::string& database_url);

}  // namespace tunefleet::server
