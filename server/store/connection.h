#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "server/store/rows.h"

namespace tunefleet::server {

// The transaction lost a race with another and was rolled back. It may simply be run again.
class Conflict : public Error {
 public:
  explicit Conflict(const std::string& message) : Error(Code::kUnavailable, message) {}
};

struct Notification {
  std::string channel;
  std::string payload;
};

// One session with PostgreSQL, and the only code that knows libpqxx. Not thread-safe.
//
// Calls throw Error: kUnavailable if the database is away or short of something, after which the
// session is of no more use, and kInternal if it refuses a statement.
class Connection {
 public:
  // Throws kFailedPrecondition if trying again cannot help, as with a wrong password.
  explicit Connection(const std::string& url);
  ~Connection();

  // Between these, statements make one transaction. Otherwise each is its own.
  void Begin();
  void Commit();
  void Rollback() noexcept;

  // Without parameters, `sql` may be several statements.
  Rows Execute(const std::string& sql, const Params& params = {});

  // The same for one statement that this session keeps parsed and planned from now on.
  Rows ExecutePrepared(const std::string& sql, const Params& params);

  void Listen(const std::string& channel);

  // Those that have arrived. If none has, it waits up to `timeout` for one.
  [[nodiscard]] std::vector<Notification> AwaitNotifications(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::server
