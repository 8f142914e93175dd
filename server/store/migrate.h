#pragma once

#include "server/store/database.h"

namespace tunefleet::server {

// Applies the migrations that the database lacks, all or none. Servers that start together take
// turns. Throws kFailedPrecondition if its schema is newer than ours, or it cannot hold all text.
void Migrate(Database& database);

}  // namespace tunefleet::server
