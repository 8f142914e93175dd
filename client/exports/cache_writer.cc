#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "client/display/records.h"
#include "client/exports/own_fields.h"
#include "client/exports/trial_writer.h"
#include "client/recordings/recording.h"
#include "core/base/error.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

constexpr auto kCacheRecordKeys = std::to_array<std::string_view>(
    {"time", "times", "compile_time", "verification_time", "benchmark_time", "strategy_time",
     "framework_time", "timestamp", "__error__", "tunefleet"});

bool IsCacheRecordKey(std::string_view name) {
  return std::ranges::find(kCacheRecordKeys, name) != kCacheRecordKeys.end();
}

// As Python's str(), of which Kernel Tuner makes a record's key.
std::string PythonText(const Value& value) {
  const bool* flag = std::get_if<bool>(&value);
  if (flag == nullptr) return ToText(value);
  return *flag ? "True" : "False";
}

// The one that an import brought, else the workload's integers, else 1: a cache must have one.
Json ProblemSizeOf(const Values& workload) {
  std::vector<Value> extents;
  while (workload.contains(ProblemSizeName(extents.size()))) {
    extents.push_back(workload.at(ProblemSizeName(extents.size())));
  }
  if (extents.empty()) {
    for (const auto& [name, value] : workload) {
      if (std::holds_alternative<std::int64_t>(value) && extents.size() < 3) {
        extents.push_back(value);
      }
    }
  }
  if (extents.empty()) extents.emplace_back(std::int64_t{1});
  Json list = Json::List();
  for (const Value& extent : extents) list.Add(Json::Of(extent));
  return list;
}

class CacheWriter final : public TrialWriter {
 public:
  explicit CacheWriter(const ExportedJob& job)
      : job_(job), order_(NamesOf(job.job.parameters())), objective_(ObjectiveName(job)) {
    for (const v1::Parameter& parameter : job.job.parameters()) {
      if (IsCacheRecordKey(parameter.name())) {
        throw BadInput(fmt::format(
            R"(a Kernel Tuner cache cannot have a parameter called "{}"; export T4 instead)",
            parameter.name()));
      }
      Axis& axis = axes_.emplace_back();
      for (const v1::Value& value : parameter.values()) axis.Add(FromProto(value));
    }
  }

  void Add(const v1::Trial& trial) override {
    const Values config = FromProto(trial.config());
    std::string key;
    for (std::size_t axis = 0; axis < order_.size(); ++axis) {
      const Value& value = config.at(order_[axis]);
      axes_[axis].Add(value);
      key += (axis == 0 ? "" : ",") + PythonText(value);
    }
    // Kernel Tuner cannot tell 1 from "1", but a JSON object may not have a key twice.
    if (const int count = ++key_counts_[key]; count > 1) key += fmt::format(" ({})", count);
    records_.append(records_.empty() ? "\n" : ",\n").append(Json(key).text()).append(": ");
    records_.append(RecordOf(trial, config).text());
  }

  std::string Finish() override {
    Json values = Json::Object();
    for (std::size_t axis = 0; axis < order_.size(); ++axis) {
      values.Set(order_[axis], axes_[axis].list);
    }
    const ExportedPlace& place = job_.places.front();
    const std::string& entry = job_.job.kernel().entry();
    std::string header = "{\n";
    const auto add = [&header](std::string_view name, const Json& value) {
      header += fmt::format("\"{}\": {},\n", name, value.text());
    };
    add("device_name", place.device);
    add("kernel_name", entry.empty() ? job_.status.name() : entry);
    add("problem_size", ProblemSizeOf(place.workload));
    add("tune_params_keys", Json::ListOf(order_));
    add("tune_params", values);
    add("objective", objective_);
    add("tunefleet", OwnHeader(job_));
    // Kernel Tuner takes a file with any other ending for an interrupted one, and appends to it.
    return std::move(records_.insert(0, header + "\"cache\": {").append("}\n}"));
  }

 private:
  struct Axis {
    void Add(const Value& value) {
      if (seen.insert(value).second) list.Add(Json::Of(value));
    }

    std::set<Value> seen;
    Json list = Json::List();
  };

  [[nodiscard]] Json RecordOf(const v1::Trial& trial, const Values& config) const {
    const v1::Measurement& measurement = trial.measurement();
    const auto is_taken = [&config](const std::string& name) {
      return IsCacheRecordKey(name) || config.contains(name);
    };
    const auto& samples = measurement.samples_ms();
    Json record = Json::Of(config, order_);
    double benchmark_ms = 0;
    if (measurement.status() == v1::TRIAL_STATUS_OK) {
      if (measurement.time_ms() > 0) record.Set("time", measurement.time_ms());
      record.Set("times", Json::ListOf(samples));
      benchmark_ms = samples.empty() ? measurement.time_ms() * measurement.sample_count()
                                     : std::accumulate(samples.begin(), samples.end(), 0.0);
    } else {
      // Older releases of Kernel Tuner look for the word in the objective.
      const Json word = FailureWord(measurement);
      record.Set("time", word).Set("__error__", word);
      if (!is_taken(objective_)) record.Set(objective_, word);
    }
    const Values metrics = PlainMetrics(measurement, is_taken);
    for (const auto& [name, value] : metrics) record.Set(name, Json::Of(value));
    record.Set("compile_time", measurement.compile_ms())
        .Set("verification_time", 0)
        .Set("benchmark_time", benchmark_ms)
        .Set("strategy_time", 0)
        .Set("framework_time", 0);
    if (trial.has_finish_time()) record.Set("timestamp", PythonTimestamp(trial.finish_time()));
    const Json own = OwnRecord(measurement, metrics);
    if (own.text() != "{}") record.Set("tunefleet", own);
    return record;
  }

  ExportedJob job_;
  std::vector<std::string> order_;
  std::string objective_;
  std::vector<Axis> axes_;
  std::unordered_map<std::string, int> key_counts_;
  std::string records_;
};

}  // namespace

std::unique_ptr<TrialWriter> MakeCacheWriter(const ExportedJob& job) {
  return std::make_unique<CacheWriter>(job);
}

}  // namespace tunefleet::client
