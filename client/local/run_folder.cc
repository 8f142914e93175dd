#include "client/local/run_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <thread>

#include "core/base/value.h"
#include "platform/system/file.h"
#include "platform/system/file_lock.h"

namespace tunefleet::client {
namespace {

constexpr int kLogTailLines = 10;

}  // namespace

std::filesystem::path RunFolder::LogOf(std::string_view part) const {
  return path_ / (std::string(part) + ".log");
}

std::string RunFolder::LogTail(std::string_view part) const {
  const MappedFile log(LogOf(part));
  std::string_view rest = log.text();
  std::string tail;
  for (int lines = 0; lines < kLogTailLines; ++lines) {
    rest = rest.substr(0, rest.find_last_not_of('\n') + 1);
    if (rest.empty()) break;
    const std::size_t start = rest.rfind('\n') + 1;
    tail.insert(0, fmt::format("\n  {}", rest.substr(start)));
    rest = rest.substr(0, start);
  }
  return tail;
}

Fd RunFolder::StartLog(std::string_view part) const {
  std::error_code missing;
  std::filesystem::rename(LogOf(part), LogOf(part).concat(".old"), missing);
  return OpenFile(LogOf(part), O_WRONLY | O_CREAT | O_APPEND, 0600);
}

void RunFolder::Make() const {
  MakePrivateFolder(home_);
  MakePrivateFolder(path_);
  struct stat info{};
  if (stat(path_.c_str(), &info) != 0) throw SystemError(path_.string());
  if (info.st_uid != geteuid()) {
    throw Error(Error::Code::kPermissionDenied,
                fmt::format("{} belongs to another user", path_.string()));
  }
  // A copied or unpacked home may have lost its modes.
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
}

std::optional<LocalState> RunFolder::ReadState() const {
  Values values;
  try {
    values = ValuesFromJsonText(ReadFile(path_ / "state.json"));
  } catch (const Error&) {
    return std::nullopt;
  }
  const auto pid = [&](const char* name) {
    return static_cast<pid_t>(AsNumber(values[name]).value_or(0));
  };
  return LocalState{.address = ToText(values["address"]),
                    .host = ToText(values["host"]),
                    .supervisor = pid("supervisor"),
                    .server = pid("server"),
                    .agent = pid("agent"),
                    .ready = values["ready"] == Value(true)};
}

void RunFolder::WriteState(const LocalState& state) const {
  WriteFileAtomically(path_ / "state.json",
                      ToJsonText({{"address", state.address},
                                  {"host", state.host},
                                  {"supervisor", std::int64_t{state.supervisor}},
                                  {"server", std::int64_t{state.server}},
                                  {"agent", std::int64_t{state.agent}},
                                  {"ready", state.ready}}));
}

void RunFolder::RemoveState() const { std::filesystem::remove(path_ / "state.json"); }

Fd TakeInheritableLock(const std::filesystem::path& path, Deadline deadline) {
  Fd file = OpenFile(path, O_RDWR | O_CREAT);
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || std::chrono::steady_clock::now() > deadline) {
      throw SystemError("cannot lock " + path.string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

bool IsLocked(const std::filesystem::path& path) {
  return std::filesystem::exists(path) && !FileLock::TryAcquire(path, FileLock::Mode::kShared);
}

}  // namespace tunefleet::client
