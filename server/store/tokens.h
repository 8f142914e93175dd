#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/store/database.h"
#include "tunefleet/v1/admin_service.pb.h"
#include "tunefleet/v1/tuning_service.pb.h"

// Who may call, and what is theirs.
namespace tunefleet::server {

struct StoredToken {
  v1::Token token;
  std::string digest;
};

// If there is a token with this digest already, that one is returned as it is.
v1::Token InsertToken(Transaction& tx, const v1::CreateTokenRequest& terms,
                      const std::string& digest, const std::string& creator);

// As in AdminService.
[[nodiscard]] v1::ListTokensResponse ListTokens(Transaction& tx,
                                                const v1::ListTokensRequest& request);
v1::RevokeTokenResponse RevokeTokens(Transaction& tx, const v1::RevokeTokenRequest& request);

// Also those that are revoked or have expired.
[[nodiscard]] std::vector<StoredToken> ReadTokens(Transaction& tx);

// Changes whenever a token is made or revoked.
[[nodiscard]] std::string ReadTokensVersion(Transaction& tx);

// A job that a miss queued belongs to the submitter of the job with the tune_on_miss. Throws
// kNotFound if there is no such job.
[[nodiscard]] std::string ReadSubmitter(Transaction& tx, std::int64_t job_id);

}  // namespace tunefleet::server
