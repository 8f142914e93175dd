#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/value.h"
#include "core/space/space.h"

namespace tunefleet::client {

enum class RecordedStatus : std::uint8_t {
  kOk,
  kCompileError,  // "CompilationFailedConfig"; in T4, "compile".
  kLaunchError,   // "RuntimeFailedConfig"; "runtime".
  kInvalid,       // "InvalidConfig"; "constraints": excluded by a restriction, and never run.
  kFailed,        // Any other text, or a time that is missing, huge or not positive.
  kTimeout,       // In T4, "timeout".
  kWrongResult,   // In T4, "correctness".
  kCrashed,       // These three only come from our own exports.
  kBadTiming,
  kMachineError,
};

// The message of a failure for which the file has no word.
inline constexpr std::string_view kNoRecordedTime = "the file gives no time";

// What an export says of samples that it no longer had.
struct SampleSummary {
  int count = 0;
  double time_low_ms = 0;
  double time_high_ms = 0;
};

struct RecordedTrial {
  Point point;  // Into Recording::parameters.
  RecordedStatus status = RecordedStatus::kOk;
  std::string message;  // The file's own word for a failure, or kNoRecordedTime.
  // The file's, so often the mean of the samples. Unset for a failure, and where the file has only
  // a score.
  std::optional<double> time_ms;
  std::vector<double> samples_ms;
  std::optional<double> compile_ms;
  std::map<std::string, double> metrics;  // Other numbers, such as "GFLOP/s".
  std::optional<std::chrono::system_clock::time_point> finish_time;
  std::optional<SampleSummary> summary;
};

// What was measured on one target and workload, from a Kernel Tuner cache, T4 or KTT's JSON.
struct Recording {
  std::string device_name;  // May be empty, as may all down to the objective.
  std::string toolkit;
  std::string kernel_name;
  std::string kernel_hash;
  std::vector<Value> problem_size;
  // Ours, in our own exports. Otherwise the problem size, as problem_size_x, _y and _z.
  Values workload;
  std::string objective = "time";  // Or one of the trials' metrics.
  bool maximize = false;
  // In the file's order. A value that only a trial has comes after the declared ones, and a value
  // that is a list becomes its JSON text.
  std::vector<Parameter> parameters;
  std::vector<RecordedTrial> trials;  // One for each config, in the file's order. May be empty.
  // The file stops short, as when tuning was killed. Its whole records are kept; tell the user.
  bool interrupted = false;
  // Records that gave way to a later one of the same config.
  std::size_t superseded = 0;

  [[nodiscard]] Values ConfigOf(const RecordedTrial& trial) const;
};

// What a workload calls an axis of a problem size, counted from 0: "problem_size_x".
[[nodiscard]] std::string ProblemSizeName(std::size_t axis);

// Reads such a file, gzipped or not, one record at a time. There is one recording, except
// that our own T4 exports have one for each target and workload, all with the same parameters.
// Throws Error, naming the file, if it cannot be read, is of no such kind, or is damaged. Only a
// cache may stop short.
[[nodiscard]] std::vector<Recording> ReadRecordings(const std::filesystem::path& path);

// The same for a file of one recording. Throws Error if it has more.
[[nodiscard]] Recording ReadRecording(const std::filesystem::path& path);

}  // namespace tunefleet::client
