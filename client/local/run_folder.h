#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "platform/system/fd.h"

namespace tunefleet::client {

// What the supervisor says of the local server. A process id is 0 while that part is not running.
struct LocalState {
  std::string address;
  std::string host;
  pid_t supervisor = 0;
  pid_t server = 0;
  pid_t agent = 0;
  bool ready = false;  // The server answers, and the agent has connected to it.
};

// TUNEFLEET_HOME/local, through which commands and the supervisor agree on one local server.
// Whether something runs is told by a lock, which kill -9 releases, never by a process id.
class RunFolder {
 public:
  explicit RunFolder(const std::filesystem::path& home) : home_(home), path_(home / "local") {}

  [[nodiscard]] const std::filesystem::path& home() const { return home_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Held by a command while it starts or stops the supervisor.
  [[nodiscard]] std::filesystem::path control_lock() const { return path_ / "control.lock"; }
  // Held for as long as the supervisor lives.
  [[nodiscard]] std::filesystem::path supervisor_lock() const { return path_ / "supervisor.lock"; }
  // Held for as long as it, its server or its agent lives.
  [[nodiscard]] std::filesystem::path parts_lock() const { return path_ / "parts.lock"; }

  // Exists from `tunectl local stop` until the next start.
  [[nodiscard]] std::filesystem::path stopped_mark() const { return path_ / "stopped"; }

  // Of "supervisor", "server" or "agent".
  [[nodiscard]] std::filesystem::path LogOf(std::string_view part) const;

  // The last lines of that log, indented.
  [[nodiscard]] std::string LogTail(std::string_view part) const;

  // Opens that log afresh. The one before is kept beside it.
  [[nodiscard]] Fd StartLog(std::string_view part) const;

  // Makes the folder, for its owner alone. Throws Error if that cannot be done.
  void Make() const;

  // The state means nothing unless supervisor_lock() is held.
  [[nodiscard]] std::optional<LocalState> ReadState() const;
  void WriteState(const LocalState& state) const;
  void RemoveState() const;

 private:
  std::filesystem::path home_;
  std::filesystem::path path_;
};

// Unlike a FileLock, this lock is held for as long as any process has a copy of the descriptor.
// Throws Error if others still hold it at the deadline.
[[nodiscard]] Fd TakeInheritableLock(const std::filesystem::path& path, Deadline deadline);

[[nodiscard]] bool IsLocked(const std::filesystem::path& path);

}  // namespace tunefleet::client
