#include "client/recordings/record_fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMaxRecordedText = 4096;
constexpr std::size_t kMaxRecordedMessage = 64 << 10;
// Kernel Tuner has written failures as 1e20 and as the largest double, and KTT as 2^64 ns.
constexpr double kFailedTimeMs = 1e12;
constexpr double kFailedScore = 1e20;

constexpr auto kOwnStatuses = std::to_array<std::pair<std::string_view, RecordedStatus>>({
    {"compile_error", RecordedStatus::kCompileError},
    {"launch_error", RecordedStatus::kLaunchError},
    {"crashed", RecordedStatus::kCrashed},
    {"timeout", RecordedStatus::kTimeout},
    {"wrong_result", RecordedStatus::kWrongResult},
    {"bad_timing", RecordedStatus::kBadTiming},
    {"machine_error", RecordedStatus::kMachineError},
});

// Neither format says which way an objective goes, but rates go by their units.
bool NamesARate(std::string_view metric) {
  return metric == "fitness" || metric.ends_with("/s") || metric.ends_with("/W") ||
         metric.ends_with("/J");
}

std::optional<double> KnownUnitInMilliseconds(const RecordJson& unit) {
  std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(RecordedText(unit)));
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  const auto is_any_of = [&word](std::initializer_list<std::string_view> spellings) {
    return std::ranges::count(spellings, word) > 0;
  };
  // Kernel Tuner wrote "miliseconds" for years.
  if (is_any_of({"ms", "msec", "millisec", "millisecond", "milisec", "milisecond"})) return 1;
  if (is_any_of({"us", "µs", "μs", "usec", "microsec", "microsecond"})) return 1e-3;
  if (is_any_of({"ns", "nsec", "nanosec", "nanosecond"})) return 1e-6;
  if (is_any_of({"s", "sec", "second"})) return 1e3;
  return std::nullopt;
}

void TakeText(const RecordJson& json, std::string& text) {
  if (json.is_string()) text = RecordedText(json);
}

double NumberOrZero(const RecordJson& json) { return json.is_number() ? json.get<double>() : 0; }

}  // namespace

const RecordJson& MemberOrNull(const RecordJson& object, std::string_view name) {
  static const RecordJson kNull;
  if (!object.is_object()) return kNull;
  for (const auto& [key, value] : object.get_ref<const RecordJson::object_t&>()) {
    if (key == name) return value;
  }
  return kNull;
}

std::string RecordedText(const RecordJson& json) {
  if (!json.is_string()) return "";
  const auto& text = json.get_ref<const std::string&>();
  return text.size() <= kMaxRecordedText && IsCleanText(text) ? text
                                                              : CleanText(text, kMaxRecordedText);
}

Value RecordedValue(const RecordJson& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return RecordedText(json);
  const bool too_large = json.is_number_unsigned() &&
                         json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (json.is_number_integer() && !too_large) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.dump();
}

bool IsRecordedTime(double time_ms) { return time_ms > 0 && time_ms < kFailedTimeMs; }

std::optional<double> MillisecondsIn(const RecordJson& unit, std::string_view place) {
  if (unit.is_null() || unit == "") return std::nullopt;
  if (const std::optional<double> known = KnownUnitInMilliseconds(unit)) return known;
  throw BadInput(fmt::format("{} is {:.60}, not seconds, milliseconds, microseconds or nanoseconds",
                             place, unit.dump(-1, ' ', true)));
}

std::optional<double> TimeUnitOf(const RecordJson& object, std::string_view place) {
  if (!object.is_object()) return std::nullopt;
  for (const auto& [key, value] : object.get_ref<const RecordJson::object_t&>()) {
    if (absl::EqualsIgnoreCase(key, "timeunit") || absl::EqualsIgnoreCase(key, "time_unit")) {
      return MillisecondsIn(value, fmt::format(R"(the "{}" of {})", key, place));
    }
  }
  return std::nullopt;
}

bool IsTimeUnit(const RecordJson& unit) { return KnownUnitInMilliseconds(unit).has_value(); }

void ConvertTimes(RecordedTrial& trial, double unit_ms, double time_unit_ms) {
  for (double& sample : trial.samples_ms) sample *= unit_ms;
  std::erase_if(trial.samples_ms, [](double sample) { return !IsRecordedTime(sample); });
  if (trial.compile_ms) *trial.compile_ms *= unit_ms;
  if (trial.time_ms) *trial.time_ms *= time_unit_ms;
}

void SettleOutcome(RecordedTrial& trial, const std::string& objective) {
  const auto score = trial.metrics.find(objective);
  const bool has_score = score != trial.metrics.end() && std::abs(score->second) < kFailedScore;
  if (trial.status == RecordedStatus::kOk &&
      !(trial.time_ms ? IsRecordedTime(*trial.time_ms) : has_score)) {
    trial.status = RecordedStatus::kFailed;
    trial.message = kNoRecordedTime;
  }
  if (trial.status == RecordedStatus::kOk) return;
  trial.time_ms.reset();
  trial.metrics.clear();
}

RecordedStatus FailureNamed(std::string_view word) {
  if (word == "CompilationFailedConfig") return RecordedStatus::kCompileError;
  if (word == "RuntimeFailedConfig") return RecordedStatus::kLaunchError;
  if (word == "InvalidConfig") return RecordedStatus::kInvalid;
  return RecordedStatus::kFailed;
}

void ReadObjective(const RecordJson& json, Recording& recording) {
  const std::string name = RecordedText(json.is_array() && !json.empty() ? json.front() : json);
  if (name.empty()) return;
  recording.objective = name;
  recording.maximize = NamesARate(name);
}

void GuessDirection(Recording& recording) {
  const std::string name = absl::AsciiStrToLower(recording.objective);
  for (const char* cost : {"time", "energy", "power", "cost", "loss", "error"}) {
    if (name.find(cost) != std::string::npos) return;
  }
  // Neighbours vote, so that a few extreme values decide nothing.
  std::int64_t votes = 0;
  std::optional<std::pair<double, double>> last;
  for (const RecordedTrial& trial : recording.trials) {
    const auto metric = trial.metrics.find(recording.objective);
    if (!trial.time_ms || metric == trial.metrics.end()) continue;
    const double trend =
        last ? (*trial.time_ms - last->first) * (metric->second - last->second) : 0;
    if (trend != 0) votes += trend < 0 ? 1 : -1;
    last.emplace(*trial.time_ms, metric->second);
  }
  recording.maximize =
      recording.maximize || votes > 0 || (votes == 0 && name.find("score") != std::string::npos);
}

std::optional<std::chrono::system_clock::time_point> RecordedTimestamp(const RecordJson& json) {
  if (!json.is_string()) return std::nullopt;
  for (const char* form :
       {"%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S UTC",
        "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S"}) {
    absl::Time time;
    if (!absl::ParseTime(form, json.get_ref<const std::string&>(), &time, nullptr)) continue;
    constexpr std::int64_t kYear2200 = 7'258'118'400;
    if (time <= absl::UnixEpoch() || time >= absl::FromUnixSeconds(kYear2200)) break;
    return absl::ToChronoTime(time);
  }
  return std::nullopt;
}

void ReadOwnHeader(const RecordJson& own, Recording& recording) {
  TakeText(MemberOrNull(own, "name"), recording.kernel_name);
  TakeText(MemberOrNull(own, "kernel_hash"), recording.kernel_hash);
  TakeText(MemberOrNull(own, "device"), recording.device_name);
  TakeText(MemberOrNull(own, "toolkit"), recording.toolkit);
  if (const RecordJson& maximize = MemberOrNull(own, "maximize"); maximize.is_boolean()) {
    recording.maximize = maximize.get<bool>();
  }
  if (const RecordJson& workload = MemberOrNull(own, "workload"); workload.is_object()) {
    recording.workload.clear();
    for (const auto& item : workload.items()) {
      recording.workload[RecordedText(item.key())] = RecordedValue(item.value());
    }
  }
}

void ReadOwnRecord(const RecordJson& own, RecordedTrial& trial) {
  if (!own.is_object()) return;
  const std::string word = RecordedText(MemberOrNull(own, "status"));
  for (const auto& [name, status] : kOwnStatuses) {
    if (name != word) continue;
    trial.status = status;
    trial.time_ms.reset();
  }
  if (const RecordJson& message = MemberOrNull(own, "message"); message.is_string()) {
    trial.message = CleanText(message.get_ref<const std::string&>(), kMaxRecordedMessage);
  }
  if (const RecordJson& metrics = MemberOrNull(own, "metrics"); metrics.is_object()) {
    for (const auto& item : metrics.items()) {
      if (item.value().is_number()) trial.metrics[RecordedText(item.key())] = item.value();
    }
  }
  if (const RecordJson& samples = MemberOrNull(own, "samples_ms"); samples.is_array()) {
    trial.samples_ms.clear();
    for (const RecordJson& sample : samples) trial.samples_ms.push_back(NumberOrZero(sample));
  }
  const double count = NumberOrZero(MemberOrNull(own, "samples"));
  if (trial.samples_ms.empty() && count >= 1 && count <= std::numeric_limits<int>::max()) {
    trial.summary = {.count = static_cast<int>(count),
                     .time_low_ms = NumberOrZero(MemberOrNull(own, "time_low_ms")),
                     .time_high_ms = NumberOrZero(MemberOrNull(own, "time_high_ms"))};
  }
}

void ParameterTable::Declare(const std::string& name) {
  if (name.empty() || Has(name) || parameters_.size() == kMaxSpaceParameters) {
    throw BadInput(
        fmt::format(R"(its parameters must have up to {} distinct names, but one is "{}")",
                    kMaxSpaceParameters, name));
  }
  parameters_.push_back({name, {}});
  indexes_.emplace_back();
}

std::uint32_t ParameterTable::IndexOf(std::size_t parameter, Value value) {
  std::vector<Value>& values = parameters_[parameter].values;
  const auto [entry, added] = indexes_[parameter].try_emplace(std::move(value), values.size());
  if (added) values.push_back(entry->first);
  return entry->second;
}

Point ParameterTable::PointOf(const RecordJson& config, std::string_view place) {
  Point point;
  for (const Parameter& parameter : parameters_) {
    const auto value = config.find(parameter.name);
    if (value == config.end()) {
      throw BadInput(fmt::format(R"({} has no value for "{}")", place, parameter.name));
    }
    point.push_back(IndexOf(point.size(), RecordedValue(*value)));
  }
  return point;
}

bool ParameterTable::Has(std::string_view name) const {
  return std::ranges::find(parameters_, name, &Parameter::name) != parameters_.end();
}

void GrowingRecording::Add(RecordedTrial trial) {
  const auto [entry, added] = rows.try_emplace(trial.point, recording.trials.size());
  if (added) {
    recording.trials.push_back(std::move(trial));
  } else {
    recording.trials[entry->second] = std::move(trial);
    ++recording.superseded;
  }
}

}  // namespace tunefleet::client
