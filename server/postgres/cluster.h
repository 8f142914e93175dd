#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "platform/system/fd.h"
#include "platform/system/file_lock.h"
#include "platform/system/process.h"

namespace tunefleet::server {

// The files of a private PostgreSQL, held by this process alone:
//
//   <data_dir>/postgres/   mode 700, ours: this is what keeps other users out
//     lock, log
//     home/                the socket; belongs to the user that PostgreSQL runs as
//       cluster/
//
// PostgreSQL never sees these paths. It inherits `home` as an open descriptor and goes through
// /proc/self/fd, which works whatever the path's length and characters, and whether or not its user
// may enter the folders above.
class Cluster {
 public:
  // Runs initdb if there is no cluster yet.
  explicit Cluster(const std::filesystem::path& data_dir);

  // Clears away what an earlier PostgreSQL left and starts a new one. Returns once it accepts
  // connections, or once `stop` is requested.
  [[nodiscard]] Process Start(const std::stop_token& stop) const;

  [[nodiscard]] std::string ConnectionString(std::string_view database) const;

 private:
  void Initialise() const;
  [[nodiscard]] Fd ClaimHome() const;
  [[nodiscard]] ProcessOptions Command(std::vector<std::string> argv, const Fd& home) const;
  [[nodiscard]] std::string Name() const;
  [[nodiscard]] bool Ready() const;

  std::filesystem::path folder_;
  std::filesystem::path home_;
  FileLock lock_;
  std::optional<UserId> user_;  // Set when we are root, which PostgreSQL refuses to be.
  Fd home_fd_;                  // Clients reach the socket through it.
  std::filesystem::path programs_;
};

}  // namespace tunefleet::server
