#include "client/exports/own_fields.h"

#include <absl/time/time.h>

#include "core/wire/durations.h"
#include "core/wire/words.h"

namespace tunefleet::client {

std::string ObjectiveName(const ExportedJob& job) {
  const std::string& metric = job.status.objective();
  return metric.empty() || metric == "time_ms" ? "time" : metric;
}

Json OwnHeader(const ExportedJob& job) {
  Json own = Json::Object();
  own.Set("name", job.status.name())
      .Set("kernel_hash", job.status.kernel_hash())
      .Set("maximize", job.job.objective().maximize());
  if (job.places.size() == 1) SetPlace(own, job.places.front());
  return own;
}

void SetPlace(Json& own, const ExportedPlace& place) {
  own.Set("device", place.device)
      .Set("toolkit", place.toolkit)
      .Set("workload", Json::Of(place.workload));
}

bool WasExcluded(const v1::Measurement& measurement) {
  return measurement.status() == v1::TRIAL_STATUS_LAUNCH_ERROR &&
         (measurement.message() == "InvalidConfig" || measurement.message() == "constraints");
}

std::string FailureWord(const v1::Measurement& measurement) {
  if (measurement.status() == v1::TRIAL_STATUS_COMPILE_ERROR) return "CompilationFailedConfig";
  return WasExcluded(measurement) ? "InvalidConfig" : "RuntimeFailedConfig";
}

Values PlainMetrics(const v1::Measurement& measurement, const IsNameTaken& is_taken) {
  Values metrics;
  if (measurement.status() != v1::TRIAL_STATUS_OK) return metrics;
  for (const auto& [name, value] : measurement.metrics()) {
    if (!name.empty() && !is_taken(name)) metrics.emplace(name, value);
  }
  return metrics;
}

Json OwnRecord(const v1::Measurement& measurement, const Values& plain_metrics) {
  const bool is_ok = measurement.status() == v1::TRIAL_STATUS_OK;
  Json own = Json::Object();
  if (!is_ok) own.Set("status", ToWord(measurement.status()));
  if (!is_ok || !measurement.message().empty()) own.Set("message", measurement.message());
  Values metrics;
  for (const auto& [name, value] : measurement.metrics()) {
    if (!plain_metrics.contains(name)) metrics.emplace(name, value);
  }
  if (!metrics.empty()) own.Set("metrics", Json::Of(metrics));
  if (measurement.samples_ms().empty() && measurement.sample_count() > 0) {
    own.Set("samples", measurement.sample_count())
        .Set("time_low_ms", measurement.time_low_ms())
        .Set("time_high_ms", measurement.time_high_ms());
  } else if (!is_ok && !measurement.samples_ms().empty()) {
    // Other tools would take them for the times of a config that works.
    own.Set("samples_ms", Json::ListOf(measurement.samples_ms()));
  }
  return own;
}

std::string PythonTimestamp(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%E6S%Ez", absl::FromChrono(FromProto(time)),
                          absl::UTCTimeZone());
}

}  // namespace tunefleet::client
