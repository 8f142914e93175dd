#include "server/access/caller.h"

#include <fmt/core.h>

namespace tunefleet::server {

std::string Caller::AgentId(const std::string& claims) const {
  return stored_ && !claims.empty() ? fmt::format("{}@{}", claims, stored_->token.id()) : claims;
}

void Caller::RequirePriority(int priority) const {
  if (is_admin() || priority <= stored_->token.max_priority()) return;
  throw Error(Error::Code::kPermissionDenied,
              fmt::format("the token \"{}\" may give a job a priority of at most {}, not {}; an "
                          "admin can make one with --max-priority",
                          stored_->token.name(), stored_->token.max_priority(), priority));
}

void Caller::RequireOwner(const std::string& submitter, std::string_view deed) const {
  if (is_admin() || submitter == stored_->token.name()) return;
  throw Error(
      Error::Code::kPermissionDenied,
      fmt::format("only {}an admin may {}, and this token is \"{}\"",
                  submitter.empty() ? "" : fmt::format("its submitter \"{}\" or ", submitter), deed,
                  stored_->token.name()));
}

}  // namespace tunefleet::server
