#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/base/mutex.h"

namespace tunefleet::server {

// Recent replies by their requests' bytes, in bounded space: the ranks of one program all ask the
// same at once. `version` is that of the bests, and a reply lasts for one. Thread-safe.
class ReplyMemo {
 public:
  [[nodiscard]] std::optional<std::string> Find(const std::string& request, std::uint64_t version);
  void Keep(const std::string& request, const std::string& reply, std::uint64_t version);

 private:
  Mutex mutex_;
  std::uint64_t version_ GUARDED_BY(mutex_) = 0;
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;
  std::unordered_map<std::string, std::string> replies_ GUARDED_BY(mutex_);
};

}  // namespace tunefleet::server
