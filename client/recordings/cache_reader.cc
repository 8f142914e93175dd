#include "client/recordings/cache_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"

namespace tunefleet::client {
namespace {

// Numbers in a record that are not about the kernel's performance, or that have their own field.
constexpr std::array<std::string_view, 6> kNotMetrics = {
    "time",           "compile_time",  "verification_time",
    "benchmark_time", "strategy_time", "framework_time"};

void ReadCachedTimes(const RecordJson& record, const std::string& objective, RecordedTrial& trial) {
  const RecordJson& time = MemberOrNull(record, "time");
  const RecordJson& error = MemberOrNull(record, "__error__");
  // The word for a failure stands in for the objective, which need not be the time.
  for (const RecordJson* place : {&error, &time, &MemberOrNull(record, objective)}) {
    if (trial.message.empty()) trial.message = RecordedText(*place);
  }
  if (!error.is_null() || !trial.message.empty()) {
    trial.status = FailureNamed(trial.message);
    if (trial.message.empty()) trial.message = kNoRecordedTime;
  }
  // Python's NaN and infinities are read as null.
  if (record.contains("time")) trial.time_ms = time.is_number() ? time.get<double>() : 0;
  const RecordJson& samples = MemberOrNull(record, "times");
  trial.samples_ms.reserve(samples.size());
  for (const RecordJson& sample : samples) {
    if (sample.is_number()) trial.samples_ms.push_back(sample.get<double>());
  }
  if (const RecordJson& compile = MemberOrNull(record, "compile_time"); compile.is_number()) {
    trial.compile_ms = compile.get<double>();
  }
  trial.finish_time = RecordedTimestamp(MemberOrNull(record, "timestamp"));
}

}  // namespace

void CacheReader::Add(const RecordJson& header, std::string key, RecordJson record) {
  const bool needs_objective =
      !header.contains("objective") && (!record.contains("time") || !waiting_.empty());
  waiting_.emplace_back(std::move(key), std::move(record));
  if (needs_objective) return;
  // Kernel Tuner writes the header first; a file whose keys were sorted has it last.
  if (header.contains("tune_params") && header.contains("tune_params_keys")) TakeWaiting(header);
}

Recording CacheReader::Finish(const RecordJson& header) && {
  TakeWaiting(header);
  Recording& recording = growing_.recording;
  if (const std::optional<double> unit_ms = TimeUnitOf(header, "the file")) {
    for (RecordedTrial& trial : recording.trials) ConvertTimes(trial, *unit_ms, *unit_ms);
  }
  recording.parameters = table_.parameters();
  recording.device_name = RecordedText(MemberOrNull(header, "device_name"));
  recording.kernel_name = RecordedText(MemberOrNull(header, "kernel_name"));
  // Walking a scalar visits the scalar, and walking null visits nothing.
  for (const RecordJson& extent : MemberOrNull(header, "problem_size")) {
    recording.workload[ProblemSizeName(recording.problem_size.size())] = RecordedValue(extent);
    recording.problem_size.push_back(RecordedValue(extent));
  }
  ReadOwnHeader(MemberOrNull(header, kOwnKey), recording);
  return std::move(recording);
}

void CacheReader::TakeWaiting(const RecordJson& header) {
  if (table_.parameters().empty()) DeclareParameters(header);
  ReadObjective(MemberOrNull(header, "objective"), growing_.recording);
  for (const auto& [key, record] : waiting_) AddRecord(key, record);
  waiting_.clear();
}

void CacheReader::DeclareParameters(const RecordJson& header) {
  const RecordJson& declared = MemberOrNull(header, "tune_params");
  const auto declare = [&](const std::string& name) {
    table_.Declare(name);
    for (const RecordJson& value : MemberOrNull(declared, name)) {
      table_.IndexOf(table_.parameters().size() - 1, RecordedValue(value));
    }
  };
  for (const RecordJson& name : MemberOrNull(header, "tune_params_keys")) {
    declare(RecordedText(name));
  }
  if (table_.parameters().empty() && declared.is_object()) {
    for (const auto& item : declared.items()) declare(RecordedText(item.key()));
  }
  if (table_.parameters().empty()) {
    throw BadInput(R"(is not a Kernel Tuner cache: it has no "tune_params")");
  }
}

void CacheReader::AddRecord(const std::string& key, const RecordJson& record) {
  RecordedTrial trial;
  trial.point = table_.PointOf(record, fmt::format(R"(record "{}")", key));
  ReadCachedTimes(record, growing_.recording.objective, trial);
  for (auto field = record.begin(); field != record.end(); ++field) {
    if (field->is_number() && !table_.Has(field.key()) &&
        std::ranges::count(kNotMetrics, field.key()) == 0) {
      trial.metrics[RecordedText(field.key())] = field->get<double>();
    }
  }
  ConvertTimes(trial, 1, 1);
  SettleOutcome(trial, growing_.recording.objective);
  ReadOwnRecord(MemberOrNull(record, kOwnKey), trial);
  growing_.Add(std::move(trial));
}

}  // namespace tunefleet::client
