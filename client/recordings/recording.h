#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/value.h"
#include "core/space/space.h"

namespace tunefleet::client {

enum class RecordedStatus : std::uint8_t {
  kOk,
  kCompileError,  // "CompilationFailedConfig"
  kLaunchError,   // "RuntimeFailedConfig"
  kInvalid,       // "InvalidConfig": excluded by a restriction, and never run.
  kFailed,        // Any other text, or a time that is missing, huge or not positive.
};

struct RecordedTrial {
  Point point;  // Into Recording::parameters.
  RecordedStatus status = RecordedStatus::kOk;
  std::string message;            // The file's own word for a failure, if it has one.
  std::optional<double> time_ms;  // Set exactly when the status is kOk.
  std::vector<double> samples_ms;
  std::optional<double> compile_ms;
  std::map<std::string, double> metrics;  // Other numbers, such as "GFLOP/s".
};

// A space that Kernel Tuner measured on one device, from its cache file.
struct Recording {
  std::string device_name;  // May be empty, as may the next two.
  std::string kernel_name;
  std::vector<Value> problem_size;
  std::string objective = "time";
  // In the file's order. A value that only a trial has comes after the declared ones, and a value
  // that is a list becomes its JSON text.
  std::vector<Parameter> parameters;
  std::vector<RecordedTrial> trials;  // One for each config, in the file's order. May be empty.
  // The file stops short, as when tuning was killed. Its whole records are kept; tell the user.
  bool interrupted = false;

  [[nodiscard]] Values ConfigOf(const RecordedTrial& trial) const;
};

// Reads a cache, gzipped or not, one record at a time. Throws Error, naming the file, if it cannot
// be read, is damaged anywhere but at its end, or is not a cache.
[[nodiscard]] Recording ReadRecording(const std::filesystem::path& path);

}  // namespace tunefleet::client
