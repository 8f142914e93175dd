#pragma once

#include "server/store/database.h"
#include "tunefleet/v1/admin_service.pb.h"

namespace tunefleet::server {

// Does what AdminService.CollectGarbage says, in many short transactions. What it has deleted when
// it throws stays deleted.
[[nodiscard]] v1::CollectGarbageResponse CollectGarbage(Database& database,
                                                        const v1::CollectGarbageRequest& request);

}  // namespace tunefleet::server
