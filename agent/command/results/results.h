#pragma once

// Reads the times that a whole program reports. docs/whole-programs.md describes the formats.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/base/value.h"

namespace tunefleet::agent {

// What a program says of one benchmark with one set of arguments.
struct ProgramResult {
  enum class State : std::uint8_t { kMeasured, kSkipped, kFailed, kWrong };

  std::string name{};    // In full: "copy<float>/n:1024".
  std::string family{};  // Without its arguments: "copy".
  // Each named argument, with every way in which the program spells its value.
  std::multimap<std::string, std::string> axes{};
  std::vector<std::string> unnamed_arguments{};

  State state = State::kMeasured;
  std::string message{};  // Why it is not measured.
  std::vector<double> samples_ms{};
  std::map<std::string, std::vector<double>> sections_ms{};  // ChooseResult makes samples of them.
  std::map<std::string, double> metrics{};

  // For plain JSON.
  std::string doubt{};      // Why none of its numbers can be taken as the time, and what to do.
  bool may_be_log = false;  // It has no number that looks like the time.
};

// The job has to say which time is meant, so no other config would fare better.
class AmbiguousTime : public Error {
 public:
  explicit AmbiguousTime(const std::string& message) : Error(BadInput(message)) {}
};

struct ResultSource {
  std::string format{};  // As in v1::CommandResult. Empty: told from the text.
  Values given{};        // In plain JSON, keys with these names are arguments and not times.
  // Where files of samples are looked for, in order. They must lie within the first.
  std::vector<std::filesystem::path> folders{};
  // As in v1::CommandResult.
  std::string time{};
  std::string unit{};
};

// All that `text` reports. Lines before and after the JSON are ignored. Throws Error if it holds
// no result.
[[nodiscard]] std::vector<ProgramResult> ReadResults(std::string_view text,
                                                     const ResultSource& source);

// The one result for a workload and config. `benchmark` is a pattern for its name or family, or
// for the sections of one without a name; empty, it matches any. Throws Error, saying what the
// program did report, if there is none; and AmbiguousTime if more than one time may be meant.
[[nodiscard]] ProgramResult ChooseResult(const std::vector<ProgramResult>& results,
                                         const std::string& benchmark, const Values& workload,
                                         const Values& config);

}  // namespace tunefleet::agent
