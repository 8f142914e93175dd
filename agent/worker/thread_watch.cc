#include "agent/worker/thread_watch.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

#include "agent/worker/users_code.h"
#include "core/base/mutex.h"

namespace tunefleet::agent {
namespace {

// A thread that has been joined is listed for a moment longer.
constexpr int kMostWaitsForThreads = 20;
constexpr std::chrono::milliseconds kWaitForThreads{1};

// OpenMP has no list of its pool, but a team of `size` is taken from it. A thread that
// has a floating-point mode of its own is left out.
std::set<pid_t> OpenMpTeam(const char* runtime, std::size_t size) {
  struct Team {
    Mutex mutex;
    std::set<pid_t> threads GUARDED_BY(mutex);
  } team;
  void* const library = dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  using Parallel = void (*)(void (*)(void*), void*, unsigned, unsigned);
  if (const auto parallel = reinterpret_cast<Parallel>(dlsym(library, "GOMP_parallel"))) {
    const auto join = [](void* data) {
      Team& joined = *static_cast<Team*>(data);
      const MutexLock lock(joined.mutex);
      if (!ChangedFloatMode()) joined.threads.insert(static_cast<pid_t>(syscall(SYS_gettid)));
    };
    parallel(join, &team, static_cast<unsigned>(size), 0);
  }
  dlclose(library);
  const MutexLock lock(team.mutex);
  return team.threads;
}

}  // namespace

ThreadWatch::ThreadWatch() { known_ = Unknown(); }

std::set<pid_t> ThreadWatch::Unknown() const {
  std::set<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/task", error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    const auto thread =
        static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (!known_.contains(thread)) threads.insert(thread);
  }
  return threads;
}

bool ThreadWatch::FindsStrays() {
  if (found_) return true;
  std::set<pid_t> pool;
  const auto strays = [&] {
    std::set<pid_t> threads = Unknown();
    std::erase_if(threads, [&](pid_t thread) { return pool.contains(thread); });
    return threads.size();
  };
  for (const char* runtime : {"libgomp.so.1", "libomp.so.5", "libomp.so"}) {
    if (const std::size_t count = strays(); count > 0) pool.merge(OpenMpTeam(runtime, count + 1));
  }
  for (int waits = 0; waits < kMostWaitsForThreads && strays() > 0; ++waits) {
    std::this_thread::sleep_for(kWaitForThreads);
  }
  found_ = strays() > 0;
  return found_;
}

}  // namespace tunefleet::agent
