// The process in which users' code runs. agent/runner starts it; see docs/measuring.md.

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "agent/worker/keeper.h"
#include "agent/worker/protocol/frame.h"
#include "agent/worker/serve.h"

namespace {

bool StartedByRunner() {
  struct stat channel{};
  return fstat(tunefleet::agent::kChannelFd, &channel) == 0 && S_ISSOCK(channel.st_mode);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "--version") {
    std::puts("tunefleet-worker " TUNEFLEET_VERSION);
    return 0;
  }
  if (argc != 3 || mode != "--serve" || !StartedByRunner()) {
    std::fputs("tunefleet-worker compiles and runs kernels. tunefleet-agent and tunectl start it.\n",
               mode == "--help" ? stdout : stderr);
    return mode == "--help" ? 0 : 2;
  }
  try {
    tunefleet::agent::ForkUnderKeeper(argv[2]);
    tunefleet::agent::Serve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tunefleet-worker: %s\n", error.what());
    std::_Exit(1);  // Users' exit handlers may hang.
  }
}
