#include "agent/backends/backend.h"

#include "agent/backends/checks.h"
#include "backends_table.inc"

namespace tunefleet::agent {

#define TUNEFLEET_DECLARE(name, function) decltype(OpenContext) function;
TUNEFLEET_TABLE(TUNEFLEET_DECLARE)

std::unique_ptr<Context> OpenContext(const Device& device, const ContextOptions& options) try {
#define TUNEFLEET_CHOOSE(name, function) \
  if (device.backend == (name)) return function(device, options);
  TUNEFLEET_TABLE(TUNEFLEET_CHOOSE)
  throw MachineFailure("this build has no backend " + device.backend);
} catch (const Error& error) {
  FailToOpen(device, error);
}

}  // namespace tunefleet::agent
