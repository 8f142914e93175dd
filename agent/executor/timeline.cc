#include "agent/executor/timeline.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::agent {
namespace {

// The format lets the list stay open, so the file can be read at any moment.
Fd OpenTimeline() try {
  const std::optional<std::string> path = GetEnv("TUNEFLEET_TIMELINE");
  if (!path) return {};
  Fd file = OpenFile(*path, O_WRONLY | O_CREAT | O_APPEND);
  if (lseek(file.get(), 0, SEEK_END) == 0) WriteAll(file.get(), "[\n");
  return file;
} catch (const Error& error) {
  spdlog::warn("TUNEFLEET_TIMELINE: {}", error.what());
  return {};
}

}  // namespace

TimelineSpan::~TimelineSpan() {
  static const Fd kFile = OpenTimeline();
  if (!kFile) return;
  constexpr std::chrono::microseconds kUnit(1);
  const std::string event = fmt::format(
      R"({{"name":"{}","ph":"X","ts":{},"dur":{},"pid":{},"tid":{}}},)"
      "\n",
      name_, start_.time_since_epoch() / kUnit, (std::chrono::steady_clock::now() - start_) / kUnit,
      getpid(), syscall(SYS_gettid));
  std::ignore = write(kFile.get(), event.data(), event.size());  // No trial fails for a full disk.
}

}  // namespace tunefleet::agent
