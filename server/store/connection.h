#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "server/store/rows.h"
#include "server/store/trouble.h"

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
// Calls throw Conflict, DatabaseError, or kInternal if a statement is at fault. Once the database
// has been away, the session is of no more use.
class Connection {
 public:
  // Throws kInvalidArgument for a URL that cannot be read.
  explicit Connection(const std::string& url);
  ~Connection();

  // Between these, statements make one transaction. Otherwise each is its own.
  void Begin();
  void Commit();
  void Rollback() noexcept;

  // Without parameters, `sql` may be several statements. With some, the session keeps it prepared,
  // since planning most of ours takes longer than running them.
  Rows Execute(const std::string& sql, const Params& params = {});

  void Listen(const std::string& channel);

  // Those that have arrived. If none has, it waits up to `timeout` for one.
  [[nodiscard]] std::vector<Notification> AwaitNotifications(std::chrono::milliseconds timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tunefleet::server
