#include "client/recordings/t4_reader.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

constexpr auto kInvalidities = std::to_array<std::pair<std::string_view, RecordedStatus>>({
    {"correct", RecordedStatus::kOk},
    {"compile", RecordedStatus::kCompileError},
    {"runtime", RecordedStatus::kLaunchError},
    {"constraints", RecordedStatus::kInvalid},
    {"timeout", RecordedStatus::kTimeout},
    {"correctness", RecordedStatus::kWrongResult},
});

// Its name in lower case: "time", KTT's name, or else that of an objective with a unit of time.
std::string NameOfTime(const RecordJson& measurements, const RecordJson& objectives) {
  std::string found = "time";
  for (const RecordJson& measurement : measurements) {
    const RecordJson& name = MemberOrNull(measurement, "name");
    std::string lower = absl::AsciiStrToLower(RecordedText(name));
    if (lower == "time") return lower;
    const bool is_objective = std::count(objectives.begin(), objectives.end(), name) > 0;
    if (lower == "totalduration" ||
        (found == "time" && is_objective && IsTimeUnit(MemberOrNull(measurement, "unit")))) {
      found = std::move(lower);
    }
  }
  return found;
}

// Kernel Tuner says "correctness": 1 for failures too, so that counts only for lack of better.
void ReadValidity(const RecordJson& result, RecordedTrial& trial) {
  const RecordJson& correctness = MemberOrNull(result, "correctness");
  std::string word = absl::AsciiStrToLower(RecordedText(MemberOrNull(result, "invalidity")));
  if (word.empty()) word = correctness == 0 || correctness == false ? "correctness" : "correct";
  trial.status = RecordedStatus::kFailed;
  for (const auto& [name, status] : kInvalidities) {
    if (name == word) trial.status = status;
  }
  if (trial.status == RecordedStatus::kOk && !trial.message.empty()) {
    trial.status = FailureNamed(trial.message);
  }
  if (trial.status != RecordedStatus::kOk && trial.message.empty()) trial.message = word;
}

double MeanOf(const std::vector<double>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0) / static_cast<double>(numbers.size());
}

bool HoldsOnlyText(const std::vector<Parameter>& parameters) {
  return std::ranges::all_of(parameters, [](const Parameter& parameter) {
    return std::ranges::all_of(parameter.values, [](const Value& value) {
      return std::holds_alternative<std::string>(value);
    });
  });
}

// T4 declares no values, and strategies take neighbours in a list for alike. So numbers are sorted,
// and text follows as it came. Returns the new index for each old one of each parameter.
std::vector<Point> SortValues(std::vector<Parameter> parameters, bool parse_text,
                              ParameterTable& sorted) {
  std::vector<Point> new_indexes(parameters.size());
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    std::vector<Value>& values = parameters[axis].values;
    for (Value& value : values) {
      if (parse_text) value = ValueFromText(std::get<std::string>(value));
    }
    std::vector<Value> ordered = values;
    std::ranges::stable_sort(ordered, {}, [](const Value& value) {
      return std::pair(!AsNumber(value), AsNumber(value).value_or(0));
    });
    sorted.Declare(parameters[axis].name);
    for (const Value& value : ordered) sorted.IndexOf(axis, value);
    for (const Value& value : values) new_indexes[axis].push_back(sorted.IndexOf(axis, value));
  }
  return new_indexes;
}

}  // namespace

void T4Reader::Add(const RecordJson& result) {
  const std::string place = fmt::format("result {}", results_.size() + 1);
  const RecordJson& config = MemberOrNull(result, "configuration");
  if (!config.is_object() || config.empty()) {
    throw BadInput(fmt::format(R"(is not T4: {} has no "configuration" with values)", place));
  }
  for (auto value = config.begin(); value != config.end(); ++value) {
    if (results_.empty()) {
      table_.Declare(RecordedText(value.key()));
    } else if (!table_.Has(value.key())) {
      throw BadInput(fmt::format(R"({} has a value for "{}", and the first has none)", place,
                                 RecordedText(value.key())));
    }
  }
  if (objectives_.empty()) objectives_ = MemberOrNull(result, "objectives");

  Result& added = results_.emplace_back();
  RecordedTrial& trial = added.trial;
  trial.point = table_.PointOf(config, place);
  trial.finish_time = RecordedTimestamp(MemberOrNull(result, "timestamp"));
  const RecordJson& times = MemberOrNull(result, "times");
  const RecordJson& samples = MemberOrNull(times, "runtimes");
  trial.samples_ms.reserve(samples.size());
  for (const RecordJson& sample : samples) {
    if (sample.is_number()) trial.samples_ms.push_back(sample.get<double>());
  }
  for (const char* name : {"compilation", "compilation_time"}) {
    if (const RecordJson& time = MemberOrNull(times, name); time.is_number()) {
      trial.compile_ms = time.get<double>();
    }
  }
  added.unit_ms = MillisecondsIn(MemberOrNull(times, "unit"), "the unit of the times in " + place);
  if (!added.unit_ms) added.unit_ms = TimeUnitOf(times, place);
  if (!added.unit_ms) added.unit_ms = TimeUnitOf(result, place);
  ReadMeasurements(MemberOrNull(result, "measurements"), place, added);
  ReadValidity(result, trial);
  added.own = MemberOrNull(result, kOwnKey);
  added.place = PlaceOf(added.own);
}

void T4Reader::ReadMeasurements(const RecordJson& measurements, const std::string& place,
                                Result& result) {
  const std::string name_of_time = NameOfTime(measurements, objectives_);
  RecordedTrial& trial = result.trial;
  for (const RecordJson& measurement : measurements) {
    const std::string name = RecordedText(MemberOrNull(measurement, "name"));
    const RecordJson& value = MemberOrNull(measurement, "value");
    const bool is_time = absl::AsciiStrToLower(name) == name_of_time;
    if (value.is_string()) {
      const std::string word = RecordedText(value);
      if (is_time || name == "__error__" || FailureNamed(word) != RecordedStatus::kFailed) {
        trial.message = word;
      }
    } else if (is_time) {
      if (value.is_number()) trial.time_ms = value.get<double>();
      result.time_unit_ms =
          MillisecondsIn(MemberOrNull(measurement, "unit"), "the unit of time in " + place);
      time_name_ = name;
    } else if (value.is_number() && !name.empty()) {
      trial.metrics[name] = value.get<double>();
    }
  }
}

std::size_t T4Reader::PlaceOf(const RecordJson& own) {
  RecordJson place;
  for (const char* name : {"device", "toolkit", "workload"}) {
    if (own.contains(name)) place[name] = own[name];
  }
  // Sorted keys, so that their order in the file makes no difference.
  const std::string text = place.is_null() ? "" : nlohmann::json(place).dump();
  const auto [entry, is_new] = place_indexes_.try_emplace(text, places_.size());
  if (is_new) places_.push_back(std::move(place));
  return entry->second;
}

std::vector<Recording> T4Reader::Finish(const RecordJson& header) && {
  const RecordJson& metadata = MemberOrNull(header, "metadata");
  const RecordJson& own = MemberOrNull(metadata, kOwnKey);
  std::optional<double> file_unit_ms = TimeUnitOf(metadata, R"(its "metadata")");
  if (!file_unit_ms) file_unit_ms = TimeUnitOf(header, "the file");

  // KTT writes every value as text.
  ParameterTable sorted;
  const std::vector<Point> new_indexes =
      SortValues(table_.parameters(), own.is_null() && HoldsOnlyText(table_.parameters()), sorted);

  GrowingRecording blank;
  blank.recording.parameters = sorted.parameters();
  blank.recording.device_name = RecordedText(MemberOrNull(metadata, "device"));
  blank.recording.toolkit = RecordedText(MemberOrNull(metadata, "platform"));
  ReadObjective(objectives_, blank.recording);
  if (blank.recording.objective == time_name_) blank.recording.objective = "time";
  // Failed results name no unit.
  const auto named = std::ranges::find_if(
      results_, [](const Result& each) { return each.time_unit_ms.has_value(); });
  const double usual_unit_ms = named == results_.end() ? 1 : *named->time_unit_ms;
  ReadOwnHeader(own, blank.recording);
  std::vector<GrowingRecording> growing(std::max<std::size_t>(places_.size(), 1), blank);
  for (std::size_t place = 0; place < places_.size(); ++place) {
    ReadOwnHeader(places_[place], growing[place].recording);
  }
  for (Result& result : results_) {
    RecordedTrial& trial = result.trial;
    for (std::size_t axis = 0; axis < trial.point.size(); ++axis) {
      trial.point[axis] = new_indexes[axis][trial.point[axis]];
    }
    const double unit_ms =
        result.unit_ms.value_or(file_unit_ms.value_or(result.time_unit_ms.value_or(usual_unit_ms)));
    ConvertTimes(trial, unit_ms, result.time_unit_ms.value_or(unit_ms));
    if (!trial.time_ms && !trial.samples_ms.empty()) trial.time_ms = MeanOf(trial.samples_ms);
    SettleOutcome(trial, blank.recording.objective);
    ReadOwnRecord(result.own, trial);
    growing[result.place].Add(std::move(trial));
  }
  std::vector<Recording> recordings;
  recordings.reserve(growing.size());
  for (GrowingRecording& each : growing) recordings.push_back(std::move(each.recording));
  return recordings;
}

}  // namespace tunefleet::client
