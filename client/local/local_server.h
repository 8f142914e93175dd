#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "client/connection/local_server_down.h"
#include "client/local/run_folder.h"

namespace tunefleet::client {

// The server, PostgreSQL and agent of one TUNEFLEET_HOME, as a command sees them. Any number of
// processes may use it at once.
class LocalServer {
 public:
  struct StartOptions {
    // 0: never. Default: TUNEFLEET_IDLE_EXIT, else kDefaultIdleExitS.
    std::optional<std::int64_t> idle_exit_s{};
    // Called if it is this call that starts it.
    std::function<void()> on_launch{};
  };
  static constexpr std::int64_t kDefaultIdleExitS = 600;

  explicit LocalServer(const std::filesystem::path& home) : folder_(home) {}

  // Starts it unless it runs, and returns once it is ready for a job. Throws LocalServerDown.
  LocalState Start(const StartOptions& options);

  // The same, for a command that has lost it; but it throws if someone has called Stop since.
  LocalState Revive();

  // Empty unless it runs.
  [[nodiscard]] std::optional<LocalState> State() const;

  // Returns once all its processes are gone; false if it was not running.
  bool Stop();

  [[nodiscard]] const RunFolder& folder() const { return folder_; }

 private:
  LocalState EnsureReady(const StartOptions& options, bool respect_stop);
  LocalState AwaitReady(const StartOptions& options);
  void Launch(const StartOptions& options);
  void RefuseOtherHost(const LocalState& state) const;

  RunFolder folder_;
};

// Has the compile caches of this process and its children kept under `home`.
void KeepCachesIn(const std::filesystem::path& home);

}  // namespace tunefleet::client
