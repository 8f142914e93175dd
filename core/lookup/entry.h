#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "core/lookup/best_index.h"
#include "core/lookup/distance.h"
#include "core/lookup/usage_rules.h"

namespace tunefleet::lookup {

// A best as the index holds it.
struct Entry {
  std::shared_ptr<const v1::Target> target;
  std::shared_ptr<const UsageRules> rules;
  std::shared_ptr<const WorkloadShape> shape;
  std::vector<double> coordinates;
  // The serialized Best without its target, usage and kernel hash. Its config comes first.
  std::string rest;
  std::int64_t publish_time_s = 0;
  std::int64_t series_id = 0;
  std::uint32_t config_bytes = 0;
  std::int32_t precedence = 0;
  bool is_verified = false;
  bool is_shared = false;
  bool is_exact_only = false;
  bool has_passed_neighbours = false;
  bool is_stale = false;
};

// By KeyText and then the best's id, so that the bests of a kernel, of a profile, of a device, of a
// target and of a key are each a range within the one before.
using Entries = std::map<std::string, Entry, std::less<>>;
using Stored = Entries::value_type;

// `parts`, each followed by a NUL, which none of them holds.
[[nodiscard]] std::string KeyPrefix(std::initializer_list<std::string_view> parts);
[[nodiscard]] std::string KeyText(const BestKey& key);

// The KeyText in a key of Entries.
[[nodiscard]] std::string_view WithoutId(std::string_view key);

// The part of `key` that comes after `prefix`.
[[nodiscard]] std::string_view PartAfter(std::string_view prefix, std::string_view key);

// The first string after all those that start with `prefix`.
[[nodiscard]] std::string EndOfPrefix(std::string prefix);

[[nodiscard]] inline auto Under(const Entries& entries, const std::string& prefix) {
  return std::ranges::subrange(entries.lower_bound(prefix),
                               entries.lower_bound(EndOfPrefix(prefix)));
}

// The distinct parts that come after `prefix` in the keys of `map`.
template <typename Map>
[[nodiscard]] std::vector<std::string> PartsAfter(const std::string& prefix, const Map& map) {
  std::vector<std::string> parts;
  for (auto next = map.lower_bound(prefix); next != map.end() && next->first.starts_with(prefix);) {
    parts.emplace_back(PartAfter(prefix, next->first));
    next = map.lower_bound(EndOfPrefix(prefix + KeyPrefix({parts.back()})));
  }
  return parts;
}

// Sets the entry's `rest` and `config_bytes`, and clears in `best` what is not part of them.
void Pack(v1::Best& best, Entry& entry);

// A response that has the entry's config and nothing else, serialized.
[[nodiscard]] std::string EncodeConfig(const Entry& entry);

// Adds the whole best, apart from its target's limits, to a serialized response.
void AppendBest(const Stored& stored, std::string& response);

// The best without its target and usage.
[[nodiscard]] v1::Best Unpack(const Stored& stored);

}  // namespace tunefleet::lookup
