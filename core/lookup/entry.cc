#include "core/lookup/entry.h"

namespace tunefleet::lookup {

std::string KeyPrefix(std::initializer_list<std::string_view> parts) {
  std::size_t size = 0;
  for (const std::string_view part : parts) size += part.size() + 1;
  std::string prefix;
  prefix.reserve(size);
  for (const std::string_view part : parts) prefix.append(part).push_back('\0');
  return prefix;
}

std::string KeyText(const BestKey& key) {
  return KeyPrefix(
      {key.kernel_hash, key.profile, key.device, key.toolkit, ToJsonText(key.workload)});
}

std::string_view PartAfter(std::string_view prefix, std::string_view key) {
  key.remove_prefix(prefix.size());
  return key.substr(0, key.find('\0'));
}

std::string EndOfPrefix(std::string prefix) {
  prefix.back() = '\1';
  return prefix;
}

v1::Best Unpack(const Entries::value_type& stored) {
  v1::Best best;
  best.ParseFromString(stored.second.rest);
  best.set_kernel_hash(std::string(PartAfter("", stored.first)));
  return best;
}

}  // namespace tunefleet::lookup
