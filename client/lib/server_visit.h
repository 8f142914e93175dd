#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "client/connection/connection.h"
#include "client/lib/query.h"
#include "tunefleet/v1/target.pb.h"

namespace tunefleet::library {

// The query's server, else TUNEFLEET_SERVER. Empty if neither is set.
[[nodiscard]] std::string NamedServer(const std::string& given);

// The local server's address. Throws Error (kUnavailable) if it is not running.
[[nodiscard]] std::string LocalServerAddress();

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

// Connects to `address`, lets `use` make its calls, and disconnects, all within the allowance. No
// connection is left in the program, which may fork, and may be one of very many. Throws Error; at
// once if the server has lately missed such a deadline. Thread-safe.
void VisitServer(const std::string& address, const Allowance& allowance,
                 const std::function<void(client::Connection&)>& use);

}  // namespace tunefleet::library
