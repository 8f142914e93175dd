#include "agent/worker/run_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "agent/worker/protocol/frame.h"
#include "agent/worker/supervisor.h"
#include "platform/system/fd.h"

namespace tunefleet::agent {

void RunSupervisedCommand(const std::filesystem::path& folder, std::span<char*> words) {
  const auto dashes = std::ranges::find(words, std::string_view("--"));
  if (words.end() - dashes < 2) throw BadInput("no command follows \"--\"");
  ForkUnderSupervisor(folder);
  std::for_each(words.begin(), dashes, putenv);
  fcntl(kChannelFd, F_SETFD, FD_CLOEXEC);
  execvp(dashes[1], &dashes[1]);
  const int cause = errno;
  const bool was_sought =
      cause == ENOENT && std::string_view(dashes[1]).find('/') == std::string::npos;
  WriteAll(kChannelFd, was_sought ? "it is not on PATH" : std::generic_category().message(cause));
  std::_Exit(1);
}

}  // namespace tunefleet::agent
