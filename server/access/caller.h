#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "server/store/tokens.h"

namespace tunefleet::server {

// Who makes a call: a token's holder, or whoever an open server lets in, who may do everything.
class Caller {
 public:
  Caller() = default;
  explicit Caller(std::shared_ptr<const StoredToken> stored) : stored_(std::move(stored)) {}

  // Null at an open server.
  [[nodiscard]] const StoredToken* stored() const { return stored_.get(); }

  [[nodiscard]] v1::Role role() const { return stored_ ? stored_->token.role() : v1::ROLE_ADMIN; }
  [[nodiscard]] bool is_admin() const { return role() == v1::ROLE_ADMIN; }

  // The token's name. Only an open server believes what the caller `claims`.
  [[nodiscard]] std::string NameOr(const std::string& claims) const {
    return stored_ ? stored_->token.name() : claims;
  }

  // The id that the scheduler knows an agent by. It includes the token's, so whatever id an agent
  // claims, it never has the leases of another token's agent.
  [[nodiscard]] std::string AgentId(const std::string& claims) const;

  // These throw kPermissionDenied. `deed` is such as "cancel job 7".
  void RequirePriority(int priority) const;
  void RequireOwner(const std::string& submitter, std::string_view deed) const;

 private:
  std::shared_ptr<const StoredToken> stored_;
};

}  // namespace tunefleet::server
