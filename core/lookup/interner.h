#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

namespace tunefleet::lookup {

// Hands out one shared object for each key, and forgets those that nobody holds any more.
template <typename T>
class Interner {
 public:
  // `arguments` go to T's constructor if the key is new.
  template <typename... Arguments>
  std::shared_ptr<const T> Get(std::string key, const Arguments&... arguments) {
    const auto known = objects_.find(key);
    if (known != objects_.end()) return known->second;
    if (objects_.size() >= sweep_at_) {
      std::erase_if(objects_, [](const auto& entry) { return entry.second.use_count() == 1; });
      sweep_at_ = 2 * objects_.size() + 1;
    }
    return objects_.emplace(std::move(key), std::make_shared<T>(arguments...)).first->second;
  }

 private:
  std::unordered_map<std::string, std::shared_ptr<const T>> objects_;
  std::size_t sweep_at_ = 1;
};

}  // namespace tunefleet::lookup
