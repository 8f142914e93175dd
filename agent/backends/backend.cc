#include "agent/backends/backend.h"

#include <fmt/core.h>

#include <array>

#include "agent/backends/checks.h"
#include "agent/backends/cuda/cuda_backend.h"
#include "agent/backends/host/host_backend.h"
#include "agent/backends/opencl/opencl_backend.h"

namespace tunefleet::agent {
namespace {

struct BackendEntry {
  std::string_view name;
  std::unique_ptr<Compiler> (*open_compiler)(const Device&);
  std::unique_ptr<Context> (*open_context)(const Device&, const ContextOptions&);
};

constexpr std::array kBackends = {
#ifdef TUNEFLEET_WITH_CUDA
    BackendEntry{"cuda", OpenCudaCompiler, OpenCudaContext},
#endif
    BackendEntry{"opencl", OpenOpenClCompiler, OpenOpenClContext},
    BackendEntry{"host", OpenHostCompiler, OpenHostContext},
};

// Whatever keeps a device from opening, such as a missing library, is no config's fault.
template <typename Open>
auto OpenWithBackend(const Device& device, Open open) {
  try {
    for (const BackendEntry& backend : kBackends) {
      if (backend.name == device.backend) return open(backend);
    }
  } catch (const NoRoom& error) {
    throw NoRoom(error.kind(), fmt::format("cannot open {}: {}; another process may be using it",
                                           device.name, error.what()));
  } catch (const Error& error) {
    throw MachineFailure(fmt::format("cannot open {}: {}", device.name, error.what()));
  }
  throw MachineFailure(fmt::format("this build has no \"{}\" backend", device.backend));
}

}  // namespace

std::unique_ptr<Compiler> OpenCompiler(const Device& device) {
  return OpenWithBackend(device, [&](auto& backend) { return backend.open_compiler(device); });
}

std::unique_ptr<Context> OpenContext(const Device& device, const ContextOptions& options) {
  return OpenWithBackend(device,
                         [&](auto& backend) { return backend.open_context(device, options); });
}

}  // namespace tunefleet::agent
