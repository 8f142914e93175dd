#include "client/local/local_server.h"

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "platform/system/file.h"
#include "platform/system/file_lock.h"
#include "platform/system/host.h"
#include "platform/system/process.h"

namespace tunefleet::client {
namespace {

// Making the database and loading GPU drivers can take long on a busy node or a network disk.
constexpr std::chrono::seconds kStartTimeout{180};
constexpr std::chrono::seconds kStopTimeout{60};

// False if the time runs out first.
bool PollUntil(std::chrono::seconds timeout, const std::function<bool()>& done) {
  const Deadline deadline = DeadlineIn(timeout);
  while (!done()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace

LocalState LocalServer::Start(const StartOptions& options) { return EnsureReady(options, false); }

LocalState LocalServer::Revive() { return EnsureReady({}, true); }

std::optional<LocalState> LocalServer::State() const {
  if (!IsLocked(folder_.supervisor_lock())) return std::nullopt;
  return folder_.ReadState().value_or(LocalState());
}

LocalState LocalServer::EnsureReady(const StartOptions& options, bool respect_stop) {
  try {
    folder_.Make();
    const FileLock control = FileLock::Acquire(folder_.control_lock());
    if (respect_stop && std::filesystem::exists(folder_.stopped_mark())) {
      throw LocalServerDown(
          "the local server was stopped; unfinished jobs resume when it next starts");
    }
    std::filesystem::remove(folder_.stopped_mark());
    return AwaitReady(options);
  } catch (const LocalServerDown&) {
    throw;
  } catch (const std::runtime_error& error) {
    throw LocalServerDown(fmt::format(
        "cannot use the local server: {}; TUNEFLEET_HOME chooses its folder", error.what()));
  }
}

LocalState LocalServer::AwaitReady(const StartOptions& options) {
  std::optional<LocalState> state;
  bool launched = false;
  const bool ready = PollUntil(kStartTimeout, [&] {
    state = State();
    if (state) {
      RefuseOtherHost(*state);
      return state->ready;
    }
    if (launched) {
      std::string cause = ReadFile(folder_.LogOf("supervisor"));
      cause.erase(cause.find_last_not_of('\n') + 1);
      if (cause.starts_with("tunectl: ")) cause.erase(0, cause.find(' ') + 1);
      throw LocalServerDown("the local server did not start: " +
                            (cause.empty() ? "it was stopped" : cause));
    }
    Launch(options);
    launched = true;
    return false;
  });
  if (ready && state) return *state;
  const char* late = state && state->agent != 0 ? "agent" : "server";
  throw LocalServerDown(fmt::format("the local {} is not ready after {} s; {} says:{}", late,
                                    kStartTimeout.count(), folder_.LogOf(late).string(),
                                    folder_.LogTail(late)));
}

void LocalServer::Launch(const StartOptions& options) {
  if (options.on_launch) options.on_launch();
  folder_.RemoveState();
  // Handing the lock over leaves no moment in which the supervisor runs but seems not to.
  const Fd lock = TakeInheritableLock(folder_.supervisor_lock(), DeadlineIn(kStopTimeout));
  const Fd log = folder_.StartLog("supervisor");
  ProcessOptions process;
  process.argv = {FindSiblingProgram("tunectl"), "local", "run"};
  if (options.idle_exit_s)
    process.argv.push_back(fmt::format("--idle-exit={}", *options.idle_exit_s));
  process.environment = {{"TUNEFLEET_HOME", folder_.home()}};
  process.working_dir = "/";
  process.descriptors = {{0, lock.get()}, {1, log.get()}, {2, log.get()}};
  StartDaemon(process);
}

void LocalServer::RefuseOtherHost(const LocalState& state) const {
  if (state.host.empty() || state.host == HostName()) return;
  throw LocalServerDown(fmt::format(
      "the local server of {} runs on the host {}; use it there, or set TUNEFLEET_HOME to a folder "
      "for this host",
      folder_.home().string(), state.host));
}

bool LocalServer::Stop() {
  if (!std::filesystem::exists(folder_.path())) return false;
  const FileLock control = FileLock::Acquire(folder_.control_lock());
  std::optional<LocalState> state;
  PollUntil(kStopTimeout, [&] {
    state = State();
    return !state || state->supervisor > 0;
  });
  const auto send = [&](int signal) {
    if (state && state->supervisor > 0 && IsLocked(folder_.supervisor_lock()))
      kill(state->supervisor, signal);
  };
  const auto gone = [this] {
    return !IsLocked(folder_.supervisor_lock()) && !IsLocked(folder_.parts_lock());
  };
  if (state) RefuseOtherHost(*state);
  WriteFile(folder_.stopped_mark(), "");
  send(SIGTERM);
  send(SIGCONT);
  if (!PollUntil(kStopTimeout, gone)) send(SIGKILL);
  if (!PollUntil(kStopTimeout, gone)) {
    throw Error(Error::Code::kInternal,
                fmt::format("the local server does not stop; its processes have {} open",
                            folder_.parts_lock().string()));
  }
  return state.has_value();
}

void KeepCachesIn(const std::filesystem::path& home) {
  try {
    MakePrivateFolder(home);  // Or the first cache to be used would make it, open to all.
  } catch (const Error&) {
    return;  // A command that needs the home will say so; PoCL has no devices without a cache.
  }
  setenv("POCL_CACHE_DIR", (home / "cache" / "pocl").c_str(), 1);
  setenv("CUDA_CACHE_PATH", (home / "cache" / "cuda").c_str(), 1);
}

}  // namespace tunefleet::client
