#include "client/discovery/discovery_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <sstream>
#include <string_view>
#include <utility>

#include "core/base/text.h"

namespace tunefleet::client {
namespace {

constexpr std::string_view kLimitPrefix = "device.";
constexpr std::size_t kLongestReasonBytes = 2000;

constexpr std::pair<const char*, std::string Device::*> kTextFields[] = {
    {"backend", &Device::backend}, {"vendor", &Device::vendor},
    {"name", &Device::name},       {"architecture", &Device::architecture},
    {"toolkit", &Device::toolkit}, {"driver", &Device::driver},
    {"uuid", &Device::uuid}};

Values FieldsOf(const Device& device) {
  Values fields = {{"index", std::int64_t{device.index}},
                   {"gpu", device.kind == DeviceKind::kGpu},
                   {"languages", fmt::to_string(fmt::join(device.languages, " "))}};
  for (const auto& [name, field] : kTextFields) fields[name] = device.*field;
  for (const auto& [name, limit] : device.limits) fields[std::string(kLimitPrefix) + name] = limit;
  return fields;
}

Device DeviceOf(const Values& fields) {
  Device device;
  device.index = static_cast<int>(std::get<std::int64_t>(fields.at("index")));
  device.kind = std::get<bool>(fields.at("gpu")) ? DeviceKind::kGpu : DeviceKind::kCpu;
  std::istringstream languages(ToText(fields.at("languages")));
  for (std::string language; languages >> language;) device.languages.push_back(language);
  for (const auto& [name, field] : kTextFields) device.*field = ToText(fields.at(name));
  for (const auto& [name, value] : fields) {
    if (name.starts_with(kLimitPrefix)) device.limits[name.substr(kLimitPrefix.size())] = value;
  }
  return device;
}

}  // namespace

std::string DiscoveryToText(const Discovery& found) {
  std::string text;
  for (const Device& device : found.devices) text += ToJsonText(FieldsOf(device)) + '\n';
  for (const MissingBackend& missing : found.missing) {
    text += ToJsonText({{"missing", missing.backend},
                        {"reason", CleanText(missing.reason, kLongestReasonBytes)},
                        {"remedy", missing.remedy}});
    text += '\n';
  }
  return text + "end\n";
}

std::optional<Discovery> DiscoveryFromText(const std::string& text) {
  if (!text.ends_with("end\n")) return std::nullopt;
  Discovery found;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line) && line != "end";) {
    const Values fields = ValuesFromJsonText(line);
    if (fields.contains("missing")) {
      found.missing.push_back(
          {ToText(fields.at("missing")), ToText(fields.at("reason")), ToText(fields.at("remedy"))});
    } else {
      found.devices.push_back(DeviceOf(fields));
    }
  }
  return found;
}

}  // namespace tunefleet::client
