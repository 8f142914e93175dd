#include "client/lib/own_devices.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <map>
#include <memory>

#include "client/discovery/discovery.h"
#include "core/base/error.h"
#include "core/base/mutex.h"
#include "core/language/language.h"
#include "platform/device/naming.h"
#include "platform/device/shared_library.h"
#include "platform/fork_guard/fork_guard.h"
#include "platform/system/host.h"

namespace tunefleet::library {
namespace {

// A healthy driver takes seconds to start on a node with many GPUs.
constexpr std::chrono::milliseconds kLongestDriverStart(10'000);

// A program that was compiled elsewhere can still use what was tuned for its processor.
Device CpuWithoutCompiler() {
  Device cpu;
  cpu.backend = kHostBackend;
  cpu.name = CpuName(UsableCores());
  cpu.architecture = CpuArchitecture();
  cpu.toolkit = "no compiler";
  return cpu;
}

Discovery DiscoverHarmlessly(const std::string& backend, bool has_started,
                             std::chrono::milliseconds limit, client::DevicesFor purpose) {
  if (has_started) return client::DiscoverInProcess(backend, purpose);
  Discovery found;
  if (client::CanDiscoverInChild()) {
    found = client::DiscoverInChild(backend, purpose, limit);
  } else {
    const ForksAllowed forking;  // Asking a compiler forks, and a driver may take long.
    found = client::DiscoverInProcess(backend, purpose);
  }
  if (backend == kHostBackend && found.devices.empty()) return {{CpuWithoutCompiler()}, {}};
  return found;
}

// A program may set these after a lookup, as each of its forked workers picks a card.
std::string VisibleDevices() {
  std::string choice;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "ROCR_VISIBLE_DEVICES",
                           "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    if (const char* value = std::getenv(name)) choice += fmt::format(" {}={:?}", name, value);
  }
  return choice;
}

// One discovery, which the thread that asks first runs and the others wait for.
struct DeviceSearch {
  // Whether the thread that ran it was left behind in the parent of this process.
  [[nodiscard]] bool IsOrphan() const {
    return process != getpid() &&
           result.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  std::promise<Discovery> promise;
  std::shared_future<Discovery> result = promise.get_future();
  pid_t process = getpid();
};

DriverUse OwnCudaUse() {
  const std::unique_ptr<void, int (*)(void*)> driver(
      dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  // Each of these calls gives one int, and fails before cuInit.
  const auto ask = [&](const char* name) -> std::optional<int> {
    const auto call = reinterpret_cast<int (*)(int*)>(dlsym(driver.get(), name));
    int answer = 0;
    return call != nullptr && call(&answer) == 0 ? std::optional(answer) : std::nullopt;
  };
  if (!driver || !ask("cuDeviceGetCount")) return {};
  return {.is_started = true, .current_device = ask("cuCtxGetDevice")};
}

// Any call of HIP's would start it. So the HSA runtime below it is asked first.
DriverUse OwnHipUse() {
  const std::optional<SharedLibrary> hip = SharedLibrary::IfLoaded("libamdhip64.so");
  if (!hip) return {};
  int (*get_hsa_info)(int, void*) = nullptr;
  int (*get_device)(int*) = nullptr;
  hip->BindIfPresent(get_hsa_info, "hsa_system_get_info");
  hip->BindIfPresent(get_device, "hipGetDevice");
  constexpr int kHsaMajorVersion = 0;
  std::uint16_t version = 0;
  if (get_hsa_info == nullptr || get_hsa_info(kHsaMajorVersion, &version) != 0) return {};
  int device = 0;
  const bool has_device = get_device != nullptr && get_device(&device) == 0;
  return {.is_started = true, .current_device = has_device ? std::optional(device) : std::nullopt};
}

}  // namespace

DriverUse OwnDriverUse(const std::string& backend) {
  if (backend == "cuda") return OwnCudaUse();
  return backend == "hip" ? OwnHipUse() : DriverUse();
}

Discovery DevicesOf(const std::string& backend, bool has_started,
                    std::chrono::milliseconds deadline, client::DevicesFor purpose) {
  struct Known {
    Mutex mutex;
    std::map<std::string, std::shared_ptr<DeviceSearch>> searches GUARDED_BY(mutex);
  };
  // Never destroyed, since another thread may be here while the program exits.
  static auto& known = *new Known;
  const std::string key = backend + (purpose == client::DevicesFor::kTuning ? " all" : "") +
                          (has_started ? " started" : VisibleDevices());
  std::shared_ptr<DeviceSearch> search;
  bool is_ours = false;
  {
    const MutexLock lock(known.mutex);
    std::shared_ptr<DeviceSearch>& latest = known.searches[key];
    is_ours = !latest || latest->IsOrphan();
    if (is_ours) latest = std::make_shared<DeviceSearch>();
    search = latest;
  }

  if (is_ours) {
    try {
      search->promise.set_value(DiscoverHarmlessly(
          backend, has_started, std::max(deadline, kLongestDriverStart), purpose));
    } catch (const std::exception& failure) {
      search->promise.set_exception(std::current_exception());
      // A driver that hangs is waited for only once. After any other failure, the next call tries.
      const auto* error = dynamic_cast<const Error*>(&failure);
      const MutexLock lock(known.mutex);
      if (error == nullptr || error->code() != Error::Code::kUnavailable) known.searches.erase(key);
    }
  } else {
    const ForksAllowed waiting;
    search->result.wait();
  }
  return search->result.get();
}

}  // namespace tunefleet::library
