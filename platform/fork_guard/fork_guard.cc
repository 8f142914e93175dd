#include "platform/fork_guard/fork_guard.h"

#include <pthread.h>

#include <ctime>
#include <utility>

#include "core/base/error.h"

namespace tunefleet {
namespace {

// A guarded thread may be stuck on a network disk, or on a lock that the forking thread holds.
constexpr std::time_t kLongestWaitS = 10;

// Guards read and a fork writes. It goes first, or overlapping guards would hold it up for good.
constexpr pthread_rwlock_t kOpenGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = kOpenGate;

thread_local int guards_of_thread = 0;
thread_local bool fork_has_gate = false;
bool was_forked_past_guard = false;

void BeforeFork() {
  timespec end{};
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_sec += kLongestWaitS;
  fork_has_gate = guards_of_thread == 0 && pthread_rwlock_timedwrlock(&gate, &end) == 0;
}

void AfterForkInParent() {
  if (fork_has_gate) pthread_rwlock_unlock(&gate);
}

void AfterForkInChild() {
  gate = kOpenGate;  // Those who waited for it are gone.
  if (guards_of_thread > 0) pthread_rwlock_rdlock(&gate);
  if (!fork_has_gate) was_forked_past_guard = true;
}

// At loading, since a fork could also come in the middle of a first use.
[[maybe_unused]] const int kRegistered =
    pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);

}  // namespace

ForkGuard::ForkGuard() noexcept {
  if (guards_of_thread++ == 0) pthread_rwlock_rdlock(&gate);
}

ForkGuard::~ForkGuard() {
  if (--guards_of_thread == 0) pthread_rwlock_unlock(&gate);
}

ForksAllowed::ForksAllowed() noexcept : lifted_guards_(std::exchange(guards_of_thread, 0)) {
  if (lifted_guards_ > 0) pthread_rwlock_unlock(&gate);
}

ForksAllowed::~ForksAllowed() {
  if (lifted_guards_ > 0) pthread_rwlock_rdlock(&gate);
  guards_of_thread = lifted_guards_;
}

void RequireCleanFork() {
  if (!was_forked_past_guard) return;
  throw Error(Error::Code::kUnavailable,
              "this process was forked while another thread was stuck in a lookup");
}

}  // namespace tunefleet
