#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/store/database.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::server {

struct Revoker {
  std::string name{};  // The token's. Empty at an open server.
  bool is_admin = true;
};

// What an earlier revision served, if it may be served again: its config has not failed or been
// revoked there, its job has not been deleted, and `rules`, unless null, allow it.
[[nodiscard]] std::optional<v1::Best> FindRestorable(Transaction& tx, std::int64_t best_id,
                                                     std::int64_t revision,
                                                     const v1::JobRules* rules);

// As TuningService.RevokeBest. A best may be revoked by its job's submitter, by the kernel's first
// owner and by an admin. A revoke by one of the last two binds every submitter, and any other only
// the best's own. Throws kPermissionDenied for anybody else.
[[nodiscard]] v1::BestRevision RevokeBest(Transaction& tx, const v1::RevokeBestRequest& request,
                                          const Revoker& revoker);

}  // namespace tunefleet::server
