#include <absl/strings/match.h>

#include <utility>

#include "client/display/records.h"
#include "client/exports/own_fields.h"
#include "client/exports/trial_writer.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

const char* InvalidityOf(const v1::Measurement& measurement) {
  switch (measurement.status()) {
    case v1::TRIAL_STATUS_OK:
      return "correct";
    case v1::TRIAL_STATUS_COMPILE_ERROR:
      return "compile";
    case v1::TRIAL_STATUS_TIMEOUT:
      return "timeout";
    case v1::TRIAL_STATUS_WRONG_RESULT:
      return "correctness";
    default:
      return WasExcluded(measurement) ? "constraints" : "runtime";
  }
}

Json T4Measurement(const std::string& name, const Json& value, const char* unit) {
  return Json::Object().Set("name", name).Set("value", value).Set("unit", unit);
}

// The schema says "compilation_time", and the tools read "compilation". They also need the last
// three, which we do not record.
Json T4Times(const v1::Measurement& measurement) {
  const bool is_ok = measurement.status() == v1::TRIAL_STATUS_OK;
  return Json::Object()
      .Set("compilation_time", measurement.compile_ms())
      .Set("compilation", measurement.compile_ms())
      .Set("runtimes", is_ok ? Json::ListOf(measurement.samples_ms()) : Json::List())
      .Set("framework", 0)
      .Set("search_algorithm", 0)
      .Set("validation", 0);
}

class T4Writer final : public TrialWriter {
 public:
  explicit T4Writer(const ExportedJob& job)
      : order_(NamesOf(job.job.parameters())),
        objectives_(Json::List().Add(ObjectiveName(job))),
        has_one_place_(job.places.size() == 1) {
    Json metadata = Json::Object();
    metadata.Set("timeunit", "milliseconds").Set("autotuner", "Tunefleet");
    if (has_one_place_) {
      metadata.Set("device", job.places.front().device).Set("platform", job.places.front().toolkit);
    }
    metadata.Set("tunefleet", OwnHeader(job));
    text_ =
        "{\n\"schema_version\": \"1.0.0\",\n\"metadata\": " + metadata.text() + ",\n\"results\": [";
  }

  void Add(const v1::Trial& trial) override {
    const v1::Measurement& measurement = trial.measurement();
    const bool is_ok = measurement.status() == v1::TRIAL_STATUS_OK;
    const Values metrics = PlainMetrics(
        measurement, [](const std::string& name) { return absl::EqualsIgnoreCase(name, "time"); });
    Json measurements = Json::List();
    if (!is_ok) measurements.Add(T4Measurement("time", FailureWord(measurement), "ms"));
    if (is_ok && measurement.time_ms() > 0) {
      measurements.Add(T4Measurement("time", measurement.time_ms(), "ms"));
    }
    for (const auto& [name, value] : metrics) {
      measurements.Add(T4Measurement(name, Json::Of(value), ""));
    }

    Json result = Json::Object();
    if (trial.has_finish_time()) result.Set("timestamp", PythonTimestamp(trial.finish_time()));
    result.Set("configuration", Json::Of(FromProto(trial.config()), order_))
        .Set("times", T4Times(measurement))
        .Set("invalidity", InvalidityOf(measurement))
        .Set("correctness", is_ok ? 1 : 0)
        .Set("measurements", measurements)
        .Set("objectives", objectives_);
    Json own = OwnRecord(measurement, metrics);
    if (!has_one_place_) {
      SetPlace(own, {trial.device(), trial.toolkit(), FromProto(trial.workload())});
    }
    if (own.text() != "{}") result.Set("tunefleet", own);
    text_.append(std::exchange(separator_, ",\n")).append(result.text());
  }

  std::string Finish() override { return std::move(text_.append("\n]\n}\n")); }

 private:
  std::vector<std::string> order_;
  Json objectives_;
  bool has_one_place_;
  std::string text_;
  const char* separator_ = "\n";
};

}  // namespace

std::unique_ptr<TrialWriter> MakeT4Writer(const ExportedJob& job) {
  return std::make_unique<T4Writer>(job);
}

}  // namespace tunefleet::client
