#pragma once

#include <string>

#include "core/base/error.h"
#include "server/tally/tally.h"

// What the database cannot do through no fault of a job's, and how operators and users learn of it.
namespace tunefleet::server {

// Always kUnavailable: work waits, and goes on once an operator has mended it.
class DatabaseError : public Error {
 public:
  // `cause` is in PostgreSQL's words.
  DatabaseError(Trouble trouble, const std::string& cause);

  [[nodiscard]] Trouble trouble() const { return trouble_; }

 private:
  Trouble trouble_;
};

// kInternal for an exception that is no Error.
[[nodiscard]] inline Error AsError(const std::exception& caught) {
  const auto* error = dynamic_cast<const Error*>(&caught);
  return error != nullptr ? *error : Error(Error::Code::kInternal, caught.what());
}

// These are thread-safe, and speak of the whole process.

// Counts it, and logs each kind once a minute.
void NoteTrouble(const DatabaseError& error, bool holds_up_tuning);

// What jobs have had to wait for in the last few seconds, as in JobStatus. Empty if nothing.
[[nodiscard]] std::string RecentHoldUp();

// Whether the disk was full in the last few seconds, as seen here or by any server's `hold_up`.
[[nodiscard]] bool IsDiskFull(const std::string& hold_up = {});

}  // namespace tunefleet::server
