#include "server/rpc/handler.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <set>

#include "core/base/mutex.h"

namespace tunefleet::server {
namespace {

// Lets each line be logged once a minute, and only so many, since anyone can cause a refusal.
class RefusalLog {
 public:
  void Add(const std::string& line) {
    const MutexLock lock(mutex_);
    if (const auto now = std::chrono::steady_clock::now(); now > end_) {
      said_.clear();
      end_ = now + std::chrono::minutes(1);
    }
    if (said_.size() < kMostLines && said_.insert(line).second) spdlog::warn("{}", line);
  }

 private:
  static constexpr std::size_t kMostLines = 60;

  Mutex mutex_;
  std::set<std::string> said_ GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point end_ GUARDED_BY(mutex_);
};

// Without the port, which differs for each connection.
std::string PeerHost(const grpc::ServerContextBase& context) {
  const std::string peer = context.peer();
  return peer.starts_with("ipv") ? peer.substr(0, peer.rfind(':')) : "a unix socket";
}

}  // namespace

Caller Admit(const Keyring& keyring, const grpc::ServerContextBase& context, const Rule& rule) {
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find("authorization");
  const auto peer = [&] { return context.peer(); };
  try {
    if (found == metadata.end()) return keyring.Admit({}, rule, peer);
    return keyring.Admit({found->second.data(), found->second.size()}, rule, peer);
  } catch (const Error& error) {
    static auto& log = *new RefusalLog;  // Never destroyed: calls may end while the process exits.
    log.Add(fmt::format("refused {} from {}: {}", rule.method, PeerHost(context), error.what()));
    throw;
  }
}

}  // namespace tunefleet::server
