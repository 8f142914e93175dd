// The process in which users' code runs. agent/runner starts it; see docs/measuring.md.

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>
#include <vector>

#include "agent/worker/check_job.h"
#include "agent/worker/protocol/frame.h"
#include "agent/worker/run_command.h"
#include "agent/worker/serve.h"

namespace {

bool StartedByRunner() {
  struct stat channel{};
  return fstat(tunefleet::agent::kChannelFd, &channel) == 0 && S_ISSOCK(channel.st_mode);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const std::string_view mode = words.empty() ? "" : words[0];
  if (mode == "--version") {
    std::puts("tunefleet-worker " TUNEFLEET_VERSION);
    return 0;
  }
  if (mode == "--check" && (words.size() == 2 || (words.size() == 4 && words[2] == "--arch"))) {
    return tunefleet::agent::CheckJob(words[1], words.size() == 4 ? words[3] : "");
  }
  const bool runs_command = mode == "--run" && words.size() > 3;
  if (!(runs_command || mode == "--serve") || !StartedByRunner()) {
    std::fputs(
        "tunefleet-worker compiles and runs kernels. tunefleet-agent and tunectl start it.\n",
        mode == "--help" ? stdout : stderr);
    return mode == "--help" ? 0 : 2;
  }
  try {
    if (runs_command)
      tunefleet::agent::RunSupervisedCommand(words[1], argv[3], {argv + 4, argv + argc});
    if (words.size() > 1) tunefleet::agent::ServeSupervised(words[1], {argv + 3, argv + argc});
    tunefleet::agent::Serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tunefleet-worker: %s\n", error.what());
    std::_Exit(1);  // Users' exit handlers may hang.
  }
}
