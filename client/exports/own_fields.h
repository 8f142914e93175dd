#pragma once

#include <functional>
#include <string>

#include "client/display/json.h"
#include "client/exports/trial_writer.h"

// What T4 and caches have no place for. It stands under the key "tunefleet", which other tools
// ignore and client/recordings reads.
namespace tunefleet::client {

// What both formats call the job's objective.
[[nodiscard]] std::string ObjectiveName(const ExportedJob& job);

// The job's name and kernel hash, and its place if it has only one.
[[nodiscard]] Json OwnHeader(const ExportedJob& job);

void SetPlace(Json& own, const ExportedPlace& place);

// Whether an import made this launch error of a config that its tuner never ran.
[[nodiscard]] bool WasExcluded(const v1::Measurement& measurement);

// Kernel Tuner's word for a failure.
[[nodiscard]] std::string FailureWord(const v1::Measurement& measurement);

// The metrics for which a format has a place: those of a trial that is ok, unless the format uses
// their name for something else.
using IsNameTaken = std::function<bool(const std::string&)>;
[[nodiscard]] Values PlainMetrics(const v1::Measurement& measurement, const IsNameTaken& is_taken);

// An object, which is empty for most trials that are ok.
[[nodiscard]] Json OwnRecord(const v1::Measurement& measurement, const Values& plain_metrics);

// As Python prints a time: "2026-03-01 14:05:09.123456+00:00".
[[nodiscard]] std::string PythonTimestamp(const google::protobuf::Timestamp& time);

}  // namespace tunefleet::client
