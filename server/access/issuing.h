#pragma once

#include <string>
#include <string_view>

#include "server/access/keyring.h"

// Making and revoking tokens.
namespace tunefleet::server {

// As in AdminService. This server heeds the change on return, and the others a moment later.
[[nodiscard]] v1::CreateTokenResponse CreateToken(Database& database, Keyring& keyring,
                                                  const Caller& caller,
                                                  const v1::CreateTokenRequest& request);
v1::RevokeTokenResponse RevokeToken(Database& database, Keyring& keyring, const Caller& caller,
                                    const v1::RevokeTokenRequest& request);

// A token that the operator hands the server at its start. It is named for its role.
class FirstToken {
 public:
  // Reads the file that `flag` named, after making it if it is missing. Throws Error.
  FirstToken(v1::Role role, const std::string& path, std::string_view flag);

  // Unless it is known already, so one that was revoked stays revoked.
  void Store(Database& database) const;

 private:
  v1::Role role_;
  std::string source_;
  std::string digest_;
};

}  // namespace tunefleet::server
