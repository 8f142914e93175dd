#include "server/access/issuing.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "core/identity/sha256.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"
#include "platform/access/secret.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::server {
namespace {

constexpr std::size_t kLongestTokenName = 64;
// A plain hash protects only what is too long to guess.
constexpr std::size_t kShortestOwnSecret = 32;

// The error does not repeat the name, which may be a token that was pasted in its place.
void CheckTokenName(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '@' || c == '-';
  };
  if (name.size() <= kLongestTokenName && std::ranges::all_of(name, is_allowed) &&
      name.find_first_not_of("0123456789") != std::string::npos) {
    return;
  }
  throw BadInput(fmt::format("must be 1 to {} letters, digits and any of \"._@-\", not all digits",
                             kLongestTokenName),
                 "name");
}

void CheckTerms(const v1::CreateTokenRequest& request) {
  CheckTokenName(request.name());
  if (request.role() == v1::ROLE_UNSPECIFIED || !v1::Role_IsValid(request.role())) {
    throw BadInput("must be one of lookup, submit, agent and admin", "role");
  }
  if (request.max_priority() < 0) throw BadInput("must be 0 or more", "max_priority");
  if (request.has_lifetime() && FromProto(request.lifetime()) < std::chrono::seconds(1)) {
    throw BadInput("must be a second or more", "lifetime");
  }
}

// The change is committed, and a secret that is not returned now is lost.
void CatchUpIfPossible(Keyring& keyring) {
  try {
    keyring.CatchUp();
  } catch (const Error& error) {
    spdlog::debug("reading tokens: {}", error.what());
  }
}

std::string WhoIs(const Caller& caller) { return caller.NameOr("a caller without a token"); }

// Of several servers that start at once, one makes the file, and none sees a part of it.
void MakeSecretFile(const std::string& path, const std::string& source) {
  const std::string draft = path + "." + RandomId();
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw BadInput(SystemError(source + " is missing, and cannot be made").what());
  WriteAll(file.get(), NewSecret() + "\n");
  const int error = fsync(file.get()) == 0 && link(draft.c_str(), path.c_str()) == 0 ? 0 : errno;
  unlink(draft.c_str());
  if (error == 0) {
    spdlog::info("{}: wrote a new token", source);
  } else if (error != EEXIST) {
    throw BadInput(SystemError(source + " cannot be made", error).what());
  }
}

}  // namespace

v1::CreateTokenResponse CreateToken(Database& database, Keyring& keyring, const Caller& caller,
                                    const v1::CreateTokenRequest& request) {
  CheckTerms(request);
  v1::CreateTokenResponse response;
  response.set_secret(NewSecret());
  *response.mutable_token() = database.Transact([&](Transaction& tx) {
    if (caller.stored() == nullptr && request.role() != v1::ROLE_ADMIN && ReadTokens(tx).empty()) {
      throw Error(Error::Code::kFailedPrecondition,
                  "the first token closes the server to everyone else, so give it the role admin");
    }
    return InsertToken(tx, request, Sha256Hex(response.secret()), caller.NameOr(""));
  });
  spdlog::info("token {} (\"{}\", role {}) was made by {}", response.token().id(), request.name(),
               ToWord(request.role()), WhoIs(caller));
  CatchUpIfPossible(keyring);
  return response;
}

v1::RevokeTokenResponse RevokeToken(Database& database, Keyring& keyring, const Caller& caller,
                                    const v1::RevokeTokenRequest& request) {
  if (!request.has_id()) CheckTokenName(request.name());
  v1::RevokeTokenResponse response =
      database.Transact([&](Transaction& tx) { return RevokeTokens(tx, request); });
  for (const v1::Token& token : response.tokens()) {
    spdlog::info("token {} (\"{}\") was revoked by {}", token.id(), token.name(), WhoIs(caller));
  }
  CatchUpIfPossible(keyring);
  if (!keyring.is_open() && !keyring.HasValidAdmin()) {
    response.set_warning(
        "no admin token is valid now, so nobody can make or revoke tokens; to get one, restart a "
        "server with a new --admin-token-file");
    spdlog::warn("{}", response.warning());
  }
  return response;
}

FirstToken::FirstToken(v1::Role role, const std::string& path, std::string_view flag)
    : role_(role), source_(fmt::format("{}: {}", flag, path)) {
  std::error_code unknown;
  if (!LooksLikeSecret(path) && !std::filesystem::exists(path, unknown) && !unknown) {
    MakeSecretFile(path, source_);
  }
  const std::string secret = ReadSecret(path, flag);
  if (secret.size() < kShortestOwnSecret) {
    throw BadInput(
        fmt::format("{} must hold {} random characters or more, as from `openssl rand "
                    "-hex 32`",
                    source_, kShortestOwnSecret));
  }
  digest_ = Sha256Hex(secret);
}

void FirstToken::Store(Database& database) const {
  v1::CreateTokenRequest terms;
  terms.set_name(ToWord(role_));
  terms.set_role(role_);
  const v1::Token token =
      database.Transact([&](Transaction& tx) { return InsertToken(tx, terms, digest_, ""); });
  if (token.role() != role_) {
    throw BadInput(fmt::format("{} holds a token that has the role {}; each role needs its own",
                               source_, ToWord(token.role())));
  }
  if (token.has_revoke_time()) {
    spdlog::warn("{} holds a token that was revoked, and stays so", source_);
  }
}

}  // namespace tunefleet::server
