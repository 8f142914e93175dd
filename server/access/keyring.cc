#include "server/access/keyring.h"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>

#include "core/identity/sha256.h"
#include "core/wire/durations.h"
#include "core/wire/words.h"
#include "platform/system/pause.h"
#include "server/access/loopback_peer.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kLongestWaitForTokenNews(100);
constexpr std::chrono::milliseconds kPauseAfterTokenOutage(250);
// In case news is lost.
constexpr std::chrono::seconds kTokenPollPeriod(1);

Error Unauthenticated(const std::string& message) {
  return {Error::Code::kUnauthenticated, message};
}

Error NoToken() {
  return Unauthenticated(
      "the server asks for a token; give one with --token-file, TUNEFLEET_TOKEN_FILE or "
      "TUNEFLEET_TOKEN");
}

std::string_view BearerOf(std::string_view authorization) {
  constexpr std::string_view kScheme = "bearer ";
  if (authorization.empty()) throw NoToken();
  if (authorization.size() <= kScheme.size() ||
      strncasecmp(authorization.data(), kScheme.data(), kScheme.size()) != 0) {
    throw Unauthenticated("the metadata \"authorization\" must be \"Bearer \" and a token");
  }
  return authorization.substr(kScheme.size());
}

bool IsValidNow(const v1::Token& token) {
  return !token.has_revoke_time() &&
         (!token.has_expire_time() ||
          std::chrono::system_clock::now() < FromProto(token.expire_time()));
}

}  // namespace

Keyring::Keyring(Database& database, Mode mode) : database_(database), mode_(mode) {
  CatchUp();
  if (mode == Mode::kAlwaysOpen) return;
  thread_ = std::jthread([this](const std::stop_token& stop) { Follow(stop); });
}

bool Keyring::HasValidAdmin() const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(tokens_, [](const auto& entry) {
    return entry.second->token.role() == v1::ROLE_ADMIN && IsValidNow(entry.second->token);
  });
}

void Keyring::KeepToOwner(std::string address) {
  const MutexLock lock(mutex_);
  loopback_address_ = std::move(address);
}

void Keyring::RequireOwner(const std::string& peer, const Rule& rule) const {
  std::string address;
  {
    const MutexLock lock(mutex_);
    address = loopback_address_;
  }
  if (address.empty()) return;
  const std::optional<uid_t> user = UserOfLoopbackPeer(peer, address);
  if (user == geteuid() || user == 0U) return;
  throw Error(Error::Code::kPermissionDenied,
              fmt::format("this server has no tokens, so only its owner (user {}) may call {}, and "
                          "{}; the owner can let others in with `tunectl token create`",
                          geteuid(), rule.method,
                          user ? fmt::format("you are user {}", *user)
                               : "the system does not tell who you are"));
}

Caller Keyring::Admit(std::string_view authorization, const Rule& rule,
                      const std::function<std::string()>& peer) const {
  Caller caller = open_ ? Caller() : Caller(RequireValid(Sha256Hex(BearerOf(authorization))));
  if (caller.stored() == nullptr && rule.least != v1::ROLE_LOOKUP) RequireOwner(peer(), rule);
  if (rule.Allows(caller.role())) return caller;
  throw Error(
      Error::Code::kPermissionDenied,
      rule.least == v1::ROLE_UNSPECIFIED
          ? fmt::format("{} has no rule of access, so nobody may call it", rule.method)
          : fmt::format("{} needs a token with the role {}, and \"{}\" has the role {}",
                        rule.method, ToWord(rule.least), caller.NameOr(""), ToWord(caller.role())));
}

void Keyring::Recheck(const Caller& caller) const {
  if (open_) return;
  if (caller.stored() == nullptr) throw NoToken();
  std::ignore = RequireValid(caller.stored()->digest);
}

std::shared_ptr<const StoredToken> Keyring::RequireValid(const std::string& digest) const {
  const MutexLock lock(mutex_);
  const auto found = tokens_.find(digest);
  if (found == tokens_.end()) {
    throw Unauthenticated("the server does not know this token; is it whole, and for this server?");
  }
  const v1::Token& token = found->second->token;
  if (IsValidNow(token)) return found->second;
  const bool is_revoked = token.has_revoke_time();
  const std::time_t end = (is_revoked ? token.revoke_time() : token.expire_time()).seconds();
  throw Unauthenticated(
      fmt::format("the token \"{}\" {} on {:%Y-%m-%d at %H:%M} UTC; ask an admin for a new one",
                  token.name(), is_revoked ? "was revoked" : "expired", fmt::gmtime(end)));
}

void Keyring::CatchUp() {
  if (mode_ == Mode::kAlwaysOpen) return;
  const MutexLock reading(reading_);
  const std::string version = database_.Transact(ReadTokensVersion);
  if (version == version_) return;
  Tokens fresh;
  for (const StoredToken& stored : database_.Transact(ReadTokens)) {
    fresh.emplace(stored.digest, std::make_shared<StoredToken>(stored));
  }
  version_ = version;
  const MutexLock lock(mutex_);
  tokens_.swap(fresh);
  if (!tokens_.empty()) open_ = false;
}

void Keyring::Follow(const std::stop_token& stop) {
  do {
    try {
      NewsFeed news(database_.url(), {Topic::kTokens});
      while (!stop.stop_requested()) {
        CatchUp();
        const auto due = std::chrono::steady_clock::now() + kTokenPollPeriod;
        while (!stop.stop_requested() && std::chrono::steady_clock::now() < due) {
          if (!news.Read(kLongestWaitForTokenNews).empty()) break;
        }
      }
    } catch (const Error& error) {
      if (error.code() != Error::Code::kUnavailable) {
        spdlog::error("reading tokens: {}", error.what());
      }
    }
  } while (Pause(stop, kPauseAfterTokenOutage));
}

}  // namespace tunefleet::server
