#include "core/lookup/bests_json.h"

#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/identity/kernel_hash.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet {
namespace {

using OrderedJson = nlohmann::ordered_json;
using google::protobuf::util::TimeUtil;

constexpr const char* kBestsFormat = "tunefleet-bests";
constexpr int kBestsVersion = 1;
constexpr std::string_view kBestsExtension = ".json";
constexpr int kDeepestBestsJson = 16;

OrderedJson ValuesJson(const ValueMap& values) {
  return OrderedJson::parse(ToJsonText(FromProto(values)));
}

std::string MessageText(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  const auto status = google::protobuf::util::MessageToJsonString(message, &text, options);
  if (!status.ok()) throw Error(Error::Code::kInternal, status.ToString());
  return text;
}

// With sorted keys, since protobuf writes a map in any order.
OrderedJson SortedJson(const google::protobuf::Message& message) {
  return nlohmann::json::parse(MessageText(message));
}

// Only the order of the jobs matters, so one that changes nothing else leaves the file as it is.
std::vector<v1::KernelRules> WithJobsRenumbered(std::vector<v1::KernelRules> kernels) {
  std::map<std::int64_t, std::int64_t> places;
  for (const v1::KernelRules& rules : kernels) {
    for (const v1::Series& series : rules.series()) places[series.job_id()];
  }
  for (std::int64_t next = 0; auto& [job_id, place] : places) place = next++;
  for (v1::KernelRules& rules : kernels) {
    for (v1::Series& series : *rules.mutable_series()) series.set_job_id(places[series.job_id()]);
  }
  return kernels;
}

template <typename Items, typename AsJson>
std::string JsonLines(const Items& items, const AsJson& as_json) {
  std::string text;
  for (const auto& item : items) {
    text += text.empty() ? "\n" : ",\n";
    text += as_json(item).dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
  }
  return text + "\n";
}

OrderedJson BestAsJson(const v1::Best& best) {
  OrderedJson json;
  json["job_name"] = best.job_name();
  json["kernel_hash"] = best.kernel_hash();
  json["profile"] = best.profile();
  json["device"] = best.target().device();
  json["toolkit"] = best.target().toolkit();
  json["architecture"] = best.target().architecture();
  json["backend"] = best.target().backend();
  json["workload"] = ValuesJson(best.workload());
  json["config"] = ValuesJson(best.config());
  json["time_ms"] = best.time_ms();
  json["speedup"] = best.speedup();
  json["metrics"] = std::map<std::string, double>(best.metrics().begin(), best.metrics().end());
  json["verified"] = ToWord(best.verified());
  json["revision"] = best.revision();
  json["publish_time"] = TimeUtil::ToString(best.publish_time());
  json["id"] = best.id();
  json["series_id"] = best.series_id();
  json["shared"] = best.shared();
  json["precedence"] = best.precedence();
  if (best.has_passed_neighbours()) json["passed_neighbours"] = best.passed_neighbours();
  if (best.has_failed_neighbour()) {
    json["failed_neighbour"] = {{"workload", ValuesJson(best.failed_neighbour().workload())},
                                {"status", ToWord(best.failed_neighbour().status())}};
  }
  json["usage"] = OrderedJson::parse(MessageText(best.usage()));
  json["limits"] = ValuesJson(best.target().limits());
  return json;
}

class BestReader {
 public:
  // Nothing if its usage is not understood.
  std::optional<v1::Best> Read(const OrderedJson& json) {
    if (!json.is_object()) throw BadInput("it is not an object");
    json_ = &json;
    v1::Best best;
    best.set_kernel_hash(RequiredText("kernel_hash"));
    best.set_job_name(Text("job_name"));
    best.set_profile(Text("profile"));
    v1::Target& target = *best.mutable_target();
    target.set_device(RequiredText("device"));
    target.set_toolkit(RequiredText("toolkit"));
    target.set_architecture(Text("architecture"));
    target.set_backend(Text("backend"));
    if (json.contains("limits")) *target.mutable_limits() = NamedValues("limits");
    *best.mutable_workload() = NamedValues("workload");
    *best.mutable_config() = NamedValues("config");
    best.set_time_ms(Number("time_ms"));
    best.set_speedup(Number("speedup"));
    const OrderedJson metrics = json.value("metrics", OrderedJson::object());
    for (const auto& [name, value] : metrics.items()) {
      if (value.is_number()) (*best.mutable_metrics())[name] = value.get<double>();
    }
    best.set_verified(FromWord<v1::Verification>(Text("verified")).value_or(v1::Verification()));
    TimeUtil::FromString(Text("publish_time"), best.mutable_publish_time());
    best.set_id(Integer("id"));
    best.set_series_id(Integer("series_id"));
    best.set_precedence(static_cast<std::int32_t>(Integer("precedence")));
    best.set_shared(json.contains("shared") &&
                    Member("shared", &OrderedJson::is_boolean, "true or false").get<bool>());
    const std::optional<v1::Usage>& usage = UsageOf(Object("usage").dump());
    if (!usage) return std::nullopt;
    *best.mutable_usage() = *usage;
    if (json.contains("passed_neighbours")) {
      best.set_passed_neighbours(static_cast<std::int32_t>(Integer("passed_neighbours")));
    }
    if (json.contains("failed_neighbour")) {
      json_ = &Object("failed_neighbour");
      v1::NeighbourCheck& failed = *best.mutable_failed_neighbour();
      *failed.mutable_workload() = NamedValues("workload");
      failed.set_status(FromWord<v1::TrialStatus>(Text("status")).value_or(v1::TrialStatus()));
    }
    return best;
  }

 private:
  using Test = bool (OrderedJson::*)() const noexcept;

  const OrderedJson& Member(const char* key, Test is_kind, const char* kind) const {
    const auto member = json_->find(key);
    if (member != json_->end() && ((*member).*is_kind)()) return *member;
    throw BadInput(fmt::format("\"{}\" must be {}", key, kind));
  }
  std::string RequiredText(const char* key) const {
    return Member(key, &OrderedJson::is_string, "text").get<std::string>();
  }
  std::string Text(const char* key) const { return json_->contains(key) ? RequiredText(key) : ""; }
  double Number(const char* key) const {
    const auto member = json_->find(key);
    return member != json_->end() && member->is_number() ? member->get<double>() : 0;
  }
  std::int64_t Integer(const char* key) const {
    if (!json_->contains(key)) return 0;
    return Member(key, &OrderedJson::is_number_integer, "an integer").get<std::int64_t>();
  }
  const OrderedJson& Object(const char* key) const {
    return Member(key, &OrderedJson::is_object, "an object");
  }
  ValueMap NamedValues(const char* key) const {
    return ToProto(ValuesFromJsonText(Object(key).dump()));
  }

  // Protobuf's JSON parser is slow, and the bests of one job have the same usage.
  const std::optional<v1::Usage>& UsageOf(const std::string& text) {
    const auto [entry, is_new] = usages_.try_emplace(text);
    if (v1::Usage usage; is_new && google::protobuf::util::JsonStringToMessage(text, &usage).ok()) {
      entry->second = std::move(usage);
    }
    return entry->second;
  }

  const OrderedJson* json_ = nullptr;
  std::map<std::string, std::optional<v1::Usage>> usages_;
};

int NestingOf(std::string_view json) {
  int depth = 0;
  int deepest = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (!in_string && (c == '[' || c == '{')) deepest = std::max(deepest, ++depth);
    if (!in_string && (c == ']' || c == '}')) --depth;
  }
  return deepest;
}

OrderedJson ParseBestsDocument(std::string_view text) {
  // Copying or writing a value recurses.
  if (NestingOf(text) > kDeepestBestsJson) {
    throw BadInput("it is nested too deeply to be a file of bests");
  }
  try {
    return OrderedJson::parse(text);
  } catch (const OrderedJson::parse_error& error) {
    throw BadInput(fmt::format("it is not JSON, or is cut short, at byte {}", error.byte));
  } catch (const OrderedJson::exception&) {
    throw BadInput("it holds a number that is out of range");
  }
}

// Adds them to `set`, and returns the kernels whose rules are not understood.
std::set<std::string> ReadRules(const OrderedJson& list, BestSet& set) {
  if (!list.is_array()) throw BadInput("\"rules\" must be a list");
  std::set<std::string> unreadable;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const OrderedJson& json = list[i];
    if (!json.is_object() || !json.value("kernel_hash", OrderedJson()).is_string()) {
      throw BadInput(fmt::format("rules[{}]: \"kernel_hash\" must be text", i));
    }
    if (v1::KernelRules rules;
        google::protobuf::util::JsonStringToMessage(json.dump(), &rules).ok()) {
      set.rules.push_back(std::move(rules));
    } else {
      unreadable.insert(json["kernel_hash"].get<std::string>());
    }
  }
  return unreadable;
}

}  // namespace

std::string BestsToJson(const BestSet& set, bool is_one_of_many) {
  return fmt::format(
      "{{\"format\": \"{}\", \"version\": {}, \"bests\": [{}], \"rules\": [{}]}}\n", kBestsFormat,
      kBestsVersion, JsonLines(set.bests, BestAsJson),
      JsonLines(is_one_of_many ? set.rules : WithJobsRenumbered(set.rules), SortedJson));
}

BestSet BestsFromJson(std::string_view text) {
  const OrderedJson document = ParseBestsDocument(text);
  if (!document.is_object() || document.value("format", OrderedJson()) != kBestsFormat ||
      !document.contains("bests") || !document["bests"].is_array()) {
    throw BadInput("it is not a file of bests; `tunectl export` writes one");
  }
  if (document.value("version", OrderedJson()) != kBestsVersion) {
    throw BadInput(fmt::format("this release reads only version {} of the format", kBestsVersion));
  }
  BestSet set;
  const std::set<std::string> unreadable =
      ReadRules(document.value("rules", OrderedJson::array()), set);
  BestReader reader;
  const OrderedJson& list = document["bests"];
  for (std::size_t i = 0; i < list.size(); ++i) {
    try {
      std::optional<v1::Best> best = reader.Read(list[i]);
      if (best && !unreadable.contains(best->kernel_hash())) set.bests.push_back(std::move(*best));
    } catch (const Error& error) {
      throw BadInput(fmt::format("bests[{}]: {}", i, error.what()));
    }
  }
  return set;
}

std::optional<std::string> BestsFileName(std::string_view kernel_hash) {
  if (!IsKernelHash(kernel_hash)) return std::nullopt;
  std::string name(kernel_hash);
  std::ranges::replace(name, ':', '-');
  return name.append(kBestsExtension);
}

std::optional<std::string> KernelOfBestsFile(std::string_view file_name) {
  std::string hash(file_name.substr(0, file_name.find('.')));
  std::ranges::replace(hash, '-', ':');
  return BestsFileName(hash) == file_name ? std::optional(hash) : std::nullopt;
}

}  // namespace tunefleet
