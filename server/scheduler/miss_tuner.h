#pragma once

#include <string>

#include "server/store/database.h"

namespace tunefleet::server {

// Queues a job for each stored miss that some job's tune_on_miss covers, as far as its rate limit
// allows. Any number of servers may do so at once.
void QueueJobsForMisses(Database& database, const std::string& server_id);

}  // namespace tunefleet::server
