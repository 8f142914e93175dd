#pragma once

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "platform/system/fd.h"
#include "platform/system/file_lock.h"
#include "platform/system/process.h"
#include "server/postgres/programs.h"

namespace tunefleet::server {

// The files of a private PostgreSQL, held by this process alone:
//
//   <data_dir>/postgres/   mode 700, ours: this is what keeps other users out
//     lock, log
//     home/                the socket; belongs to the user that PostgreSQL runs as
//       cluster/
//       draft/, next/      a cluster that is being made, and then about to take over
//       cluster-15/        the one that it took over from
//
// PostgreSQL never sees these paths. It inherits `home` as an open descriptor and goes through
// /proc/self/fd, which works whatever the path's length and characters, and whether or not its user
// may enter the folders above.
class Cluster {
 public:
  enum class Copy { kCurrent, kDraft };

  explicit Cluster(const std::filesystem::path& data_dir);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::optional<UserId>& user() const { return user_; }

  // The major version of the PostgreSQL that made it. Nothing if there is no cluster yet.
  [[nodiscard]] std::optional<std::string> Version() const;

  // Runs initdb. A cluster starts as a draft, so that one that is there is a whole one.
  void MakeDraft(const PostgresPrograms& programs) const;

  // Makes the draft the cluster. One that was there moves to PlaceForOld().
  void AdoptDraft() const;
  [[nodiscard]] std::filesystem::path PlaceForOld(const std::string& version) const;

  // Clears away what an earlier PostgreSQL left and starts a new one. Returns once it accepts
  // connections, or once `stop` is requested.
  [[nodiscard]] Process Start(const PostgresPrograms& programs, const std::stop_token& stop = {},
                              Copy copy = Copy::kCurrent) const;

  [[nodiscard]] std::string ConnectionString(std::string_view database) const;

 private:
  void FinishAdoption() const;
  void SyncHome() const;
  [[nodiscard]] Fd ClaimHome() const;
  [[nodiscard]] ProcessOptions InHome(ProcessOptions command, const Fd& home) const;
  [[nodiscard]] std::string Name() const;

  std::filesystem::path folder_;
  std::filesystem::path home_;
  FileLock lock_;
  std::optional<UserId> user_;  // Set when we are root, which PostgreSQL refuses to be.
  Fd home_fd_;                  // Clients reach the socket through it.
};

}  // namespace tunefleet::server
