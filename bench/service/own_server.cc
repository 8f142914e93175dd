#include "bench/service/own_server.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "core/base/error.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet::bench {
namespace {

// The rest of the line that has `label`. Empty if there is none yet.
std::string TextAfter(const std::string& label, const std::filesystem::path& file) {
  const std::string text = ReadFile(file);
  const std::size_t start = text.find(label);
  const std::size_t end = text.find('\n', start);
  if (end == std::string::npos) return "";
  return text.substr(start + label.size(), end - start - label.size());
}

Process StartServer(const std::string& database_url, const std::filesystem::path& log) {
  const Fd file = OpenFile(log, O_WRONLY | O_CREAT | O_TRUNC);
  return Process({.argv = {FindSiblingProgram("tunefleet-server"), "--listen", "127.0.0.1:0",
                           "--metrics-listen", "127.0.0.1:0", "--database-url", database_url},
                  .descriptors = {{2, file.get()}}});
}

}  // namespace

OwnServer::OwnServer(const std::string& database_url, const std::filesystem::path& log)
    : process_(StartServer(database_url, log)) {
  while (!process_.WaitFor(std::chrono::milliseconds(50))) {
    address_ = TextAfter("listening on ", log);
    if (!address_.empty()) return;
  }
  throw Error(Error::Code::kInternal, "the server did not start:\n" + ReadFile(log));
}

std::int64_t OwnServer::PeakMemoryMib() const {
  return std::stoll(TextAfter("VmHWM:", fmt::format("/proc/{}/status", pid()))) / 1024;
}

}  // namespace tunefleet::bench
