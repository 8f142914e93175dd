#include "client/recordings/recording.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <istream>
#include <limits>
#include <nlohmann/json.hpp>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "client/recordings/python_json_buffer.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/search/history.h"

namespace tunefleet::client {
namespace {

using CacheJson = nlohmann::ordered_json;

constexpr int kMaxCacheDepth = 16;
constexpr std::size_t kMaxCacheText = 4096;
// Kernel Tuner has written failures as 1e20, and as the largest double.
constexpr double kFailedTimeMs = 1e15;
// Numbers in a record that are not about the kernel's performance, or that have their own field.
constexpr std::array<std::string_view, 6> kNotMetrics = {
    "time",           "compile_time",  "verification_time",
    "benchmark_time", "strategy_time", "framework_time"};

const CacheJson& MemberOrNull(const CacheJson& object, const std::string& name) {
  static const CacheJson kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::string CacheText(const CacheJson& json) {
  return json.is_string() ? CleanText(json.get_ref<const std::string&>(), kMaxCacheText) : "";
}

Value CacheValue(const CacheJson& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return CacheText(json);
  const bool too_large = json.is_number_unsigned() &&
                         json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
  if (json.is_number_integer() && !too_large) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.dump();
}

bool IsRecordedTime(const CacheJson& json) {
  return json.is_number() && json.get<double>() > 0 && json.get<double>() < kFailedTimeMs;
}

RecordedStatus FailureNamed(const std::string& word) {
  if (word == "CompilationFailedConfig") return RecordedStatus::kCompileError;
  if (word == "RuntimeFailedConfig") return RecordedStatus::kLaunchError;
  if (word == "InvalidConfig") return RecordedStatus::kInvalid;
  return RecordedStatus::kFailed;
}

void ReadTimes(const CacheJson& record, const std::string& objective, RecordedTrial& trial) {
  const CacheJson& time = MemberOrNull(record, "time");
  const CacheJson& error = MemberOrNull(record, "__error__");
  // The word for a failure stands in for the objective, which need not be the time.
  for (const CacheJson* place : {&error, &time, &MemberOrNull(record, objective)}) {
    if (trial.message.empty()) trial.message = CacheText(*place);
  }
  if (error.is_null() && trial.message.empty() && IsRecordedTime(time)) {
    trial.time_ms = time.get<double>();
  } else {
    trial.status = FailureNamed(trial.message);
  }
  for (const CacheJson& sample : MemberOrNull(record, "times")) {
    if (IsRecordedTime(sample)) trial.samples_ms.push_back(sample.get<double>());
  }
  if (const CacheJson& compile = MemberOrNull(record, "compile_time"); compile.is_number()) {
    trial.compile_ms = compile.get<double>();
  }
}

// Takes the parser's events, and keeps no record's JSON longer than it must.
class CacheReader {
 public:
  // Returns whether the parser should keep what it has just parsed.
  bool OnEvent(int depth, CacheJson::parse_event_t event, CacheJson& parsed) {
    using Event = CacheJson::parse_event_t;
    if (depth > kMaxCacheDepth) throw BadInput("is nested too deeply to be a Kernel Tuner cache");
    if (event == Event::key) {
      if (depth == 1) section_ = parsed.get<std::string>();
      if (depth == 2) record_key_ = CacheText(parsed);
    } else if (event == Event::object_start || event == Event::array_start) {
      has_cache_ |= depth == 1 && section_ == "cache" && event == Event::object_start;
    } else if (depth == 1 && section_ != "cache") {
      header_[section_] = parsed;
    } else if (depth == 2 && section_ == "cache") {
      waiting_.emplace_back(record_key_, std::move(parsed));
      // Kernel Tuner writes the header first; a file whose keys were sorted has it last.
      if (header_.contains("tune_params") && header_.contains("tune_params_keys")) TakeWaiting();
      return false;
    }
    return true;
  }

  Recording Finish(bool interrupted) && {
    if (!has_cache_) {
      throw BadInput(interrupted ? "ends before its first record"
                                 : R"(is not a Kernel Tuner cache: it has no "cache" object)");
    }
    TakeWaiting();
    recording_.interrupted = interrupted;
    recording_.device_name = CacheText(MemberOrNull(header_, "device_name"));
    recording_.kernel_name = CacheText(MemberOrNull(header_, "kernel_name"));
    // Walking a scalar visits the scalar, and walking null visits nothing.
    for (const CacheJson& extent : MemberOrNull(header_, "problem_size")) {
      recording_.problem_size.push_back(CacheValue(extent));
    }
    return std::move(recording_);
  }

 private:
  void TakeWaiting() {
    if (recording_.parameters.empty()) DeclareParameters();
    if (const std::string name = CacheText(MemberOrNull(header_, "objective")); !name.empty()) {
      recording_.objective = name;
    }
    for (const auto& [key, record] : waiting_) AddRecord(key, record);
    waiting_.clear();
  }

  void DeclareParameters() {
    const CacheJson& declared = MemberOrNull(header_, "tune_params");
    for (const CacheJson& name : MemberOrNull(header_, "tune_params_keys")) {
      Declare(CacheText(name), MemberOrNull(declared, CacheText(name)));
    }
    if (recording_.parameters.empty() && declared.is_object()) {
      for (const auto& item : declared.items()) Declare(CacheText(item.key()), item.value());
    }
    if (recording_.parameters.empty()) {
      throw BadInput(R"(is not a Kernel Tuner cache: it has no "tune_params")");
    }
  }

  void Declare(const std::string& name, const CacheJson& values) {
    if (name.empty() || IsParameter(name) || indexes_.size() == kMaxSpaceParameters) {
      throw BadInput(
          fmt::format(R"("tune_params_keys" must hold up to {} distinct names, but has "{}")",
                      kMaxSpaceParameters, name));
    }
    recording_.parameters.push_back({name, {}});
    indexes_.emplace_back();
    for (const CacheJson& value : values) IndexOf(indexes_.size() - 1, value);
  }

  [[nodiscard]] bool IsParameter(const std::string& name) const {
    return std::ranges::count(recording_.parameters, name, &Parameter::name) > 0;
  }

  // Adds the value to the parameter if it is new.
  std::uint32_t IndexOf(std::size_t parameter, const CacheJson& json) {
    std::vector<Value>& values = recording_.parameters[parameter].values;
    const auto [entry, added] = indexes_[parameter].try_emplace(CacheValue(json), values.size());
    if (added) values.push_back(entry->first);
    return entry->second;
  }

  void AddRecord(const std::string& key, const CacheJson& record) {
    RecordedTrial trial;
    for (const Parameter& parameter : recording_.parameters) {
      const auto value = record.find(parameter.name);
      if (value == record.end()) {
        throw BadInput(fmt::format(R"(record "{}" has no value for "{}")", key, parameter.name));
      }
      trial.point.push_back(IndexOf(trial.point.size(), *value));
    }
    ReadTimes(record, recording_.objective, trial);
    for (auto field = record.begin(); field != record.end(); ++field) {
      if (trial.time_ms && field->is_number() && !IsParameter(field.key()) &&
          std::ranges::count(kNotMetrics, field.key()) == 0) {
        trial.metrics[CleanText(field.key(), kMaxCacheText)] = field->get<double>();
      }
    }
    // As in Python, the last record of a config stands.
    const auto [entry, added] = rows_.try_emplace(trial.point, recording_.trials.size());
    if (added) recording_.trials.emplace_back();
    recording_.trials[entry->second] = std::move(trial);
  }

  Recording recording_;
  CacheJson header_ = CacheJson::object();
  std::string section_;
  std::string record_key_;
  bool has_cache_ = false;
  std::vector<std::pair<std::string, CacheJson>> waiting_;
  std::vector<std::map<Value, std::uint32_t>> indexes_;  // For each parameter.
  std::unordered_map<Point, std::size_t, PointHash> rows_;
};

Recording ParseCache(PythonJsonBuffer& buffer) {
  CacheReader reader;
  std::istream stream(&buffer);
  bool interrupted = false;
  try {
    std::ignore = CacheJson::parse(stream, [&](int depth, auto event, CacheJson& parsed) {
      return reader.OnEvent(depth, event, parsed);
    });
  } catch (const CacheJson::exception& error) {
    interrupted = buffer.exhausted();
    const std::string_view cause = error.what();  // After the library's "[json.exception...] ".
    if (!interrupted) {
      throw BadInput("is not JSON: " + CleanText(cause.substr(cause.find(' ') + 1), 300));
    }
  }
  return std::move(reader).Finish(interrupted);
}

}  // namespace

Values Recording::ConfigOf(const RecordedTrial& trial) const {
  Values config;
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    config.emplace(parameters[axis].name, parameters[axis].values[trial.point[axis]]);
  }
  return config;
}

std::vector<Recording> ReadRecordings(const std::filesystem::path& path) {
  return {ReadRecording(path)};
}

Recording ReadRecording(const std::filesystem::path& path) {
  try {
    PythonJsonBuffer buffer(path);
    return ParseCache(buffer);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace tunefleet::client
