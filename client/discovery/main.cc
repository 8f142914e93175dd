// tunefleet-devices tuning|lookups BACKEND [LIBRARY...]
//
// Lists a backend's devices for DiscoverInChild, after it has loaded the libraries.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "client/discovery/discovery.h"
#include "client/discovery/discovery_text.h"
#include "platform/system/fd.h"

int main(int argc, char** argv) {
  using tunefleet::client::DevicesFor;
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (argc < 3 || (mode != "tuning" && mode != "lookups")) {
    std::fputs("tunefleet-devices lists devices for libtunefleet. Use `tunectl doctor`.\n",
               mode == "--help" ? stdout : stderr);
    return mode == "--help" ? 0 : 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // What a driver prints must not get into the answer, nor what it starts hold that open.
  const int answer = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  for (const char* library : std::span(argv + 3, argv + argc)) dlopen(library, RTLD_LAZY);
  const DevicesFor purpose = mode == "tuning" ? DevicesFor::kTuning : DevicesFor::kLookups;
  tunefleet::WriteAll(answer, tunefleet::client::DiscoveryToText(
                                  tunefleet::client::DiscoverInProcess(argv[2], purpose)));
  std::_Exit(0);  // Drivers' exit handlers are slow, and may hang.
}
