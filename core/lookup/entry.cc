#include "core/lookup/entry.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

namespace tunefleet::lookup {
namespace {

// A message may be serialized in pieces: protobuf reads their concatenation as their union.

// Of a field that holds a message. Numbers up to 15 fit in one byte.
constexpr char MessageTag(int field_number) { return static_cast<char>(field_number << 3 | 2); }

void AppendLength(std::size_t length, std::string& bytes) {
  std::array<std::uint8_t, 10> varint{};
  bytes.append(varint.data(), google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
                                  length, varint.data()));
}

}  // namespace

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

std::string_view WithoutId(std::string_view key) { return key.substr(0, key.rfind('\0') + 1); }

std::string_view PartAfter(std::string_view prefix, std::string_view key) {
  key.remove_prefix(prefix.size());
  return key.substr(0, key.find('\0'));
}

std::string EndOfPrefix(std::string prefix) {
  prefix.back() = '\1';
  return prefix;
}

void Pack(v1::Best& best, Entry& entry) {
  best.clear_target();
  best.clear_usage();
  best.clear_kernel_hash();
  v1::Best config;
  config.mutable_config()->swap(*best.mutable_config());
  entry.config_bytes = config.ByteSizeLong();
  entry.rest.reserve(entry.config_bytes + best.ByteSizeLong());
  config.AppendToString(&entry.rest);
  best.AppendToString(&entry.rest);
}

// The items of the map are the same in both messages, and only their tags differ.
std::string EncodeConfig(const Entry& entry) {
  std::string bytes = entry.rest.substr(0, entry.config_bytes);
  google::protobuf::io::CodedInputStream items(
      reinterpret_cast<const std::uint8_t*>(entry.rest.data()), static_cast<int>(bytes.size()));
  for (int tag_at = 0, length = 0; items.ReadTag() != 0; tag_at = items.CurrentPosition()) {
    bytes[tag_at] = MessageTag(v1::GetBestConfigResponse::kConfigFieldNumber);
    if (items.ReadVarintSizeAsInt(&length)) items.Skip(length);
  }
  return bytes;
}

void AppendBest(const Stored& stored, std::string& response) {
  const Entry& entry = stored.second;
  v1::Best head;
  head.set_kernel_hash(std::string(PartAfter("", stored.first)));
  v1::Target& target = *head.mutable_target();
  target.set_device(entry.target->device());
  target.set_toolkit(entry.target->toolkit());
  target.set_architecture(entry.target->architecture());
  target.set_backend(entry.target->backend());
  target.set_kind(entry.target->kind());

  const std::string& usage = entry.rules->encoded_in_best();
  response += MessageTag(v1::GetBestConfigResponse::kBestFieldNumber);
  AppendLength(head.ByteSizeLong() + entry.rest.size() + usage.size(), response);
  head.AppendToString(&response);
  response.append(entry.rest).append(usage);
}

v1::Best Unpack(const Stored& stored) {
  v1::Best best;
  best.ParseFromString(stored.second.rest);
  best.set_kernel_hash(std::string(PartAfter("", stored.first)));
  return best;
}

}  // namespace tunefleet::lookup
