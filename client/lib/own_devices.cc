#include "client/lib/own_devices.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/base/error.h"
#include "platform/device/naming.h"
#include "platform/system/host.h"

namespace tunefleet::library {
namespace {

// A healthy driver takes seconds to start on a node with many GPUs.
constexpr std::chrono::milliseconds kLongestDriverStart(10'000);
constexpr std::chrono::milliseconds kLongestThreadStart(100);

// Only the preferred compiler is run, since each takes longer to start than a lookup takes. A
// program that was compiled elsewhere can still use what was tuned for its processor.
Device HostDevice() try { return FindDevice("host", 0); } catch (const Error&) {
  Device cpu;
  cpu.backend = "host";
  cpu.name = CpuName(UsableCores());
  cpu.architecture = CpuArchitecture();
  cpu.toolkit = "no compiler";
  return cpu;
}

// One backend's discovery. It is run once, by whichever thread claims it first.
struct DeviceSearch {
  explicit DeviceSearch(const std::string& backend)
      : task([backend] {
          return backend == "host" ? Discovery{{HostDevice()}, {}}
                                   : DiscoverDevices({.backend = backend});
        }) {}

  void RunUnlessClaimed() {
    if (!claimed.exchange(true)) task();
  }

  std::packaged_task<Discovery()> task;
  std::shared_future<Discovery> result = task.get_future();
  std::atomic<bool> claimed = false;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

// A call into a driver has no time limit, so it gets a thread that can be left behind. But while
// our caller is the initializer of a library that is being loaded, no other thread can load a
// driver. dladdr takes the same lock, so the thread then never claims the work, and we do it.
void RunWithin(const std::shared_ptr<DeviceSearch>& search, std::chrono::milliseconds limit) {
  std::thread thread;
  try {
    thread = std::thread([search] {
      Dl_info unused{};
      dladdr(&kLongestThreadStart, &unused);
      search->RunUnlessClaimed();
    });
  } catch (const std::system_error&) {
    return search->RunUnlessClaimed();
  }
  search->result.wait_for(kLongestThreadStart);
  const bool is_threads = search->claimed.exchange(true);
  if (!is_threads) search->task();
  if (is_threads && search->result.wait_until(search->start + limit) == std::future_status::ready) {
    thread.join();
  } else {
    thread.detach();
  }
}

}  // namespace

Discovery DevicesOf(const std::string& backend, std::chrono::milliseconds deadline) {
  // Never destroyed, since another thread may be here while the program exits.
  static auto& mutex = *new std::mutex;
  static auto& searches = *new std::map<std::string, std::shared_ptr<DeviceSearch>>;
  const std::chrono::milliseconds limit = std::max(deadline, kLongestDriverStart);
  std::unique_lock lock(mutex);
  const auto [place, is_new] = searches.emplace(backend, std::make_shared<DeviceSearch>(backend));
  const std::shared_ptr<DeviceSearch> search = place->second;
  lock.unlock();
  if (is_new) RunWithin(search, limit);
  if (search->result.wait_until(search->start + limit) != std::future_status::ready) {
    throw Error(Error::Code::kUnavailable, fmt::format("the {} driver has not answered for {} s",
                                                       backend, limit.count() / 1000));
  }
  try {
    return search->result.get();
  } catch (const std::exception&) {
    lock.lock();
    searches.erase(backend);  // The next call tries again.
    throw;
  }
}

}  // namespace tunefleet::library
