#include "client/lib/answer_memory.h"

#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/base/mutex.h"

namespace tunefleet::library {
namespace {

// A server that is cut off says nothing either.
constexpr std::chrono::seconds kLongestWatch(10);
constexpr std::size_t kMostRememberedReplies = 4096;
constexpr std::size_t kMostRememberedSources = 16;

// The program may close any descriptor, as a daemon does, and get its number for another file.
class Watch {
 public:
  explicit Watch(Fd socket) : socket_(std::move(socket)) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() {
    if (Identity() != identity_) std::ignore = socket_.Release();
  }

  [[nodiscard]] bool IsSilent() const {
    pollfd news = {.fd = socket_.get(), .events = POLLIN, .revents = 0};
    return Identity() == identity_ && poll(&news, 1, 0) == 0;
  }

 private:
  [[nodiscard]] std::pair<dev_t, ino_t> Identity() const {
    struct stat facts{};
    fstat(socket_.get(), &facts);
    return {facts.st_dev, facts.st_ino};
  }

  Fd socket_;
  std::pair<dev_t, ino_t> identity_ = Identity();
};

struct Generation {
  std::uint64_t number = 0;
  Replies replies;
  std::optional<Watch> watch;
  Deadline end_of_watch;  // No other is tried before that, even if this one has failed.
};

struct Memory {
  static Memory& OfProcess() {
    static auto& memory = *new Memory;  // Never destroyed: see DevicesOf.
    return memory;
  }

  Mutex mutex;
  std::map<std::string, Generation> by_source GUARDED_BY(mutex);
};

}  // namespace

bool IsAnythingRemembered() {
  Memory& memory = Memory::OfProcess();
  const MutexLock lock(memory.mutex);
  return std::ranges::any_of(memory.by_source,
                             [](const auto& entry) { return entry.second.watch.has_value(); });
}

std::optional<std::string> Recall(const std::string& source, const std::string& key) {
  Memory& memory = Memory::OfProcess();
  const MutexLock lock(memory.mutex);
  const auto found = memory.by_source.find(source);
  if (found == memory.by_source.end() || !found->second.watch) return std::nullopt;
  Generation& known = found->second;
  if (std::chrono::steady_clock::now() >= known.end_of_watch || !known.watch->IsSilent()) {
    known.watch.reset();
    return std::nullopt;
  }
  const auto reply = known.replies.find(key);
  return reply == known.replies.end() ? std::nullopt : std::optional(reply->second);
}

void Remember(const std::string& source, std::uint64_t generation, const Replies& replies,
              const std::function<Fd()>& watch) {
  Memory& memory = Memory::OfProcess();
  {
    const MutexLock lock(memory.mutex);
    if (memory.by_source.size() > kMostRememberedSources) memory.by_source.clear();
    if (memory.by_source[source].number != generation) memory.by_source.erase(source);
    Generation& known = memory.by_source[source];
    known.number = generation;
    if (known.replies.size() > kMostRememberedReplies) known.replies.clear();
    const std::size_t known_before = known.replies.size();
    for (const auto& [key, reply] : replies) known.replies[key] = reply;
    const Deadline now = std::chrono::steady_clock::now();
    if (known.replies.size() > known_before || now < known.end_of_watch) return;
    known.watch.reset();
    known.end_of_watch = now + kLongestWatch;
  }
  Fd socket = watch();
  const MutexLock lock(memory.mutex);
  const auto found = memory.by_source.find(source);
  if (socket && found != memory.by_source.end() && found->second.number == generation) {
    found->second.watch.emplace(std::move(socket));
  }
}

}  // namespace tunefleet::library
