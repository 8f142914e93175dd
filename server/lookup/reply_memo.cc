#include "server/lookup/reply_memo.h"

namespace tunefleet::server {
namespace {

// About a thousand lookups. Emptying it must not hold a call up for long.
constexpr std::size_t kMostMemoBytes = 1 << 20;

}  // namespace

std::optional<std::string> ReplyMemo::Find(const std::string& request, std::uint64_t version) {
  const MutexLock lock(mutex_);
  const auto known = replies_.find(request);
  if (version != version_ || known == replies_.end()) return std::nullopt;
  return known->second;
}

void ReplyMemo::Keep(const std::string& request, const std::string& reply, std::uint64_t version) {
  const std::size_t bytes = request.size() + reply.size();
  const MutexLock lock(mutex_);
  if (version < version_ || bytes > kMostMemoBytes) return;
  if (version > version_ || bytes_ + bytes > kMostMemoBytes) {
    replies_.clear();
    bytes_ = 0;
    version_ = version;
  }
  if (replies_.try_emplace(request, reply).second) bytes_ += bytes;
}

}  // namespace tunefleet::server
