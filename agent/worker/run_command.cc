#include "agent/worker/run_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include "agent/worker/protocol/frame.h"
#include "agent/worker/serve.h"
#include "agent/worker/supervisor.h"
#include "platform/system/fd.h"
#include "platform/system/host.h"

namespace tunefleet::agent {

void RunSupervisedCommand(const std::filesystem::path& folder, const char* working_dir,
                          std::span<char*> words) try {
  const auto dashes = std::ranges::find(words, std::string_view("--"));
  if (words.end() - dashes < 2) throw BadInput("no command follows \"--\"");
  ForkUnderSupervisor(folder);
  if (chdir(working_dir) != 0) throw SystemError("cannot enter its working folder");
  std::for_each(words.begin(), dashes, putenv);
  fcntl(kChannelFd, F_SETFD, FD_CLOEXEC);
  execvp(dashes[1], &dashes[1]);
  const int cause = errno;
  const bool was_sought =
      cause == ENOENT && std::string_view(dashes[1]).find('/') == std::string::npos;
  throw BadInput(was_sought ? "it is not on PATH" : std::generic_category().message(cause));
} catch (const std::exception& error) {
  WriteAll(kChannelFd, error.what());
  std::_Exit(1);
}

void ServeSupervised(const std::filesystem::path& folder, std::span<char*> variables) {
  const std::filesystem::path program = ExecutablePath();
  ForkUnderSupervisor(folder);
  if (variables.empty()) Serve();
  std::ranges::for_each(variables, putenv);
  execl(program.c_str(), program.c_str(), "--serve", nullptr);
  throw SystemError("cannot start " + program.string());
}

}  // namespace tunefleet::agent
