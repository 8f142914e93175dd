#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/lib/query.h"
#include "client/unary/unary_channel.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet::library {

// The query's server, else TUNEFLEET_SERVER. Empty if neither is set.
[[nodiscard]] std::string NamedServer(const std::string& given);

// A query's deadline, counted from when this is made.
class Allowance {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Allowance(std::chrono::milliseconds deadline);

  // OwnTarget. A driver can take longer to start than the whole deadline, and the server must
  // still be asked, so only the first two fifths of the deadline are charged for it.
  [[nodiscard]] v1::Target FindTarget(const TargetChoice& choice);

  [[nodiscard]] std::chrono::milliseconds deadline() const { return deadline_; }

  // When to give up on the server, so that there is time left to read the cache.
  [[nodiscard]] Clock::time_point EndOfWaiting() const;

 private:
  std::chrono::milliseconds deadline_;
  Clock::time_point start_ = Clock::now();
  Clock::duration discovery_{};
};

// A connection to one of a list of equal servers, for the calls of one query. Not thread-safe.
class ServerVisit {
 public:
  // To the local server if none is `named`. `allowance` must outlive it. The token and TLS come
  // from the environment. Throws Error for a bad address or such a file, and if the servers have
  // lately missed such a deadline.
  ServerVisit(const std::string& named, const Allowance& allowance);

  // `method` is "LookupService/GetBestConfig". It turns to the next server if one is unavailable,
  // and those yet to be tried share the time that is left. Throws as UnaryChannel::Call does.
  void Call(const std::string& method, const google::protobuf::MessageLite& request,
            google::protobuf::MessageLite& reply);

  // The same for two visits if they go to the same servers with the same credentials.
  [[nodiscard]] std::string Source() const;

  // After a Call: a connection to that server on which AwaitChange is pending, or none if
  // `generation` has passed or anything fails. No Call can follow.
  [[nodiscard]] Fd WatchForChange(std::uint64_t generation);

 private:
  std::string addresses_;
  const Allowance& allowance_;
  std::vector<ServerAddress> servers_;  // In its turn, each is replaced by the routes to it.
  Credentials credentials_;
  std::size_t current_ = 0;
  std::optional<client::UnaryChannel> channel_;
};

}  // namespace tunefleet::library
