#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace tunefleet::server {

// A PostgreSQL of our own in `<data_dir>/postgres`, which runs for as long as this object lives. It
// listens on a unix socket only, inside a folder that no other user can enter. Thread-safe.
//
// If PostgreSQL dies it is started again, under the same connection string. If this process dies,
// PostgreSQL shuts down, and the next one on the folder takes the data over.
class PrivatePostgres {
 public:
  // Hears, on another thread, a line for the log whenever PostgreSQL dies or comes back.
  using Notify = std::function<void(const std::string&)>;

  // Makes the folder and the cluster if need be, and returns once it accepts connections. Throws
  // kFailedPrecondition if another server has the folder, or PostgreSQL is missing or won't start.
  explicit PrivatePostgres(const std::filesystem::path& data_dir, Notify notify = {});

  // Shuts PostgreSQL down cleanly, ending any sessions.
  ~PrivatePostgres();

  // For libpq, as a superuser. It also works in this user's other processes, while this one lives.
  // The database "postgres" always exists, and is in UTF-8.
  [[nodiscard]] std::string ConnectionString(std::string_view database = "postgres") const;

 private:
  class Supervisor;
  std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace tunefleet::server
