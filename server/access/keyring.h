#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>

#include "core/base/mutex.h"
#include "server/access/caller.h"
#include "server/access/rules.h"

namespace tunefleet::server {

// The tokens in memory, kept in step with the database. While that is away, calls are checked
// against what was last known. Thread-safe.
class Keyring {
 public:
  enum class Mode : std::uint8_t {
    kOpenUntilFirstToken,
    kAlwaysOpen,  // The socket's permissions decide who may call.
  };

  // Reads the tokens, which may throw. `database` must outlive it.
  Keyring(Database& database, Mode mode);

  // True while no token is asked for. Once false, it stays so.
  [[nodiscard]] bool is_open() const { return open_; }

  [[nodiscard]] bool HasValidAdmin() const;

  // While it is open, other users of the machine than this process's and root may only look up.
  // `address` is the HOST:PORT on loopback that they call.
  void KeepToOwner(std::string address);

  // The caller whose metadata "authorization" this is. Throws kUnauthenticated, or
  // kPermissionDenied if the rule does not allow its role. It never waits for the database.
  // `peer` gives gRPC's name for the other end.
  [[nodiscard]] Caller Admit(std::string_view authorization, const Rule& rule,
                             const std::function<std::string()>& peer) const;

  // For streams: throws kUnauthenticated if the caller would no longer be admitted.
  void Recheck(const Caller& caller) const;

  // On return, all that was committed before the call is heeded. Throws as Database does.
  void CatchUp();

 private:
  using Tokens = std::unordered_map<std::string, std::shared_ptr<const StoredToken>>;

  [[nodiscard]] std::shared_ptr<const StoredToken> RequireValid(const std::string& digest) const;
  void RequireOwner(const std::string& peer, const Rule& rule) const;
  void Follow(const std::stop_token& stop);

  Database& database_;
  const Mode mode_;
  std::atomic<bool> open_ = true;

  mutable Mutex mutex_;
  Tokens tokens_ GUARDED_BY(mutex_);  // By digest.
  // Empty: whoever reaches an open server may do everything.
  std::string loopback_address_ GUARDED_BY(mutex_);

  Mutex reading_;  // So that an older reading never replaces a newer.
  std::string version_ GUARDED_BY(reading_);

  std::jthread thread_;
};

}  // namespace tunefleet::server
