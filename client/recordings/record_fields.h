#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "client/recordings/recording.h"
#include "core/search/history.h"

// What the readers of the formats share. For this folder only: it includes the JSON library.
namespace tunefleet::client {

using RecordJson = nlohmann::ordered_json;

// Null unless `object` is one and has the member.
[[nodiscard]] const RecordJson& MemberOrNull(const RecordJson& object, std::string_view name);

// Empty unless `json` is a string.
[[nodiscard]] std::string RecordedText(const RecordJson& json);
[[nodiscard]] Value RecordedValue(const RecordJson& json);

// False for what tuners write in place of a failure's time: zero, or a huge number.
[[nodiscard]] bool IsRecordedTime(double time_ms);

// Nothing if no unit is given. `place` names it in the Error for one that is unknown.
[[nodiscard]] std::optional<double> MillisecondsIn(const RecordJson& unit, std::string_view place);
// The same for the member "timeunit", however that is spelt, of the object at `place`.
[[nodiscard]] std::optional<double> TimeUnitOf(const RecordJson& object, std::string_view place);
[[nodiscard]] bool IsTimeUnit(const RecordJson& unit);

// To milliseconds. The trial's own time may have another unit than its samples and compile time.
void ConvertTimes(RecordedTrial& trial, double unit_ms, double time_unit_ms);

// A trial that is kOk stays so if it has a time, or none at all but a value for the objective.
// A failure loses its time and metrics.
void SettleOutcome(RecordedTrial& trial, const std::string& objective);

// For Kernel Tuner's words, which T4 files hold too.
[[nodiscard]] RecordedStatus FailureNamed(std::string_view word);

// From a name, or a list of names of which the first counts.
void ReadObjective(const RecordJson& json, Recording& recording);

// Maximizes an objective, such as "GFLOPS", that falls as the time rises and is not named as a
// cost. Without times to go by, a score is maximized, as Kernel Tuner does with its own.
void GuessDirection(Recording& recording);

// Nothing for a form that is not known. A time without a zone is taken as UTC.
[[nodiscard]] std::optional<std::chrono::system_clock::time_point> RecordedTimestamp(
    const RecordJson& json);

// Our exports keep what a format has no place for under the key "tunefleet", in the header and in
// records. These read such an object, or null, over what the format itself has said.
inline constexpr std::string_view kOwnKey = "tunefleet";
void ReadOwnHeader(const RecordJson& own, Recording& recording);
void ReadOwnRecord(const RecordJson& own, RecordedTrial& trial);

// Gives each value of each parameter its index.
class ParameterTable {
 public:
  // Throws Error for a name that is empty, repeated or one too many.
  void Declare(const std::string& name);

  // Adds the value if it is new.
  std::uint32_t IndexOf(std::size_t parameter, Value value);

  // `place` names the record in the Error for a parameter that `config` lacks.
  [[nodiscard]] Point PointOf(const RecordJson& config, std::string_view place);

  [[nodiscard]] bool Has(std::string_view name) const;
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

 private:
  std::vector<Parameter> parameters_;
  std::vector<std::map<Value, std::uint32_t>> indexes_;
};

// A recording that is being filled. As in Kernel Tuner, the last record of a config stands.
struct GrowingRecording {
  void Add(RecordedTrial trial);

  Recording recording;
  std::unordered_map<Point, std::size_t, PointHash> rows;
};

}  // namespace tunefleet::client
