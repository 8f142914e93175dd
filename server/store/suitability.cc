#include "server/store/suitability.h"

#include <fmt/format.h>

#include "server/store/connection.h"

namespace tunefleet::server {
namespace {

std::int64_t BackendOf(Connection& connection) {
  return connection.Execute("SELECT pg_backend_pid() AS pid").at(0).Int("pid");
}

// A pooler gives two idle clients the same session, or deals its sessions out in turn.
bool HaveOwnSessions(Connection& first, Connection& second) {
  const std::int64_t of_first = BackendOf(first);
  const std::int64_t of_second = BackendOf(second);
  return of_first != of_second && BackendOf(second) == of_second && BackendOf(first) == of_first;
}

}  // namespace

void RequireSuitable(const std::string& database_url) {
  Connection first(database_url);
  const std::string encoding = first.Execute("SHOW server_encoding").at(0).Text("server_encoding");
  if (encoding != "UTF8") {
    throw Error(Error::Code::kFailedPrecondition,
                fmt::format("the database's encoding is {}, not UTF-8; make one with `createdb "
                            "--encoding=UTF8 --template=template0`, and restore any data into it",
                            encoding));
  }
  Connection second(database_url);
  if (HaveOwnSessions(first, second)) return;
  throw Error(Error::Code::kFailedPrecondition,
              "the database is behind a pooler in transaction mode, which loses a session's "
              "settings, prepared statements and notifications; connect to PostgreSQL itself, or "
              "use the pooler's session mode");
}

}  // namespace tunefleet::server
