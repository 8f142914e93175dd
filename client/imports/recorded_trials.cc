#include "client/imports/recorded_trials.h"

#include <algorithm>

#include "core/stats/estimate.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

v1::TrialStatus ToTrialStatus(RecordedStatus status) {
  switch (status) {
    case RecordedStatus::kOk:
      return v1::TRIAL_STATUS_OK;
    case RecordedStatus::kCompileError:
      return v1::TRIAL_STATUS_COMPILE_ERROR;
    case RecordedStatus::kTimeout:
      return v1::TRIAL_STATUS_TIMEOUT;
    case RecordedStatus::kWrongResult:
      return v1::TRIAL_STATUS_WRONG_RESULT;
    case RecordedStatus::kCrashed:
      return v1::TRIAL_STATUS_CRASHED;
    case RecordedStatus::kBadTiming:
      return v1::TRIAL_STATUS_BAD_TIMING;
    case RecordedStatus::kMachineError:
      return v1::TRIAL_STATUS_MACHINE_ERROR;
    default:
      return v1::TRIAL_STATUS_LAUNCH_ERROR;
  }
}

// The file's time may be a mean, so the median's interval is widened to hold it.
void SetTime(const RecordedTrial& trial, double time_ms, v1::Measurement& measurement) {
  Estimate interval{.low = time_ms, .high = time_ms};
  if (!trial.samples_ms.empty()) interval = EstimateMedian(trial.samples_ms);
  if (trial.summary) {
    interval = {.low = trial.summary->time_low_ms, .high = trial.summary->time_high_ms};
  }
  measurement.set_time_ms(time_ms);
  measurement.set_time_low_ms(std::min(interval.low, time_ms));
  measurement.set_time_high_ms(std::max(interval.high, time_ms));
}

}  // namespace

v1::Trial ToTrial(const Recording& recording, const RecordedTrial& trial) {
  v1::Trial result;
  result.set_device(recording.device_name.empty() ? "unknown device" : recording.device_name);
  result.set_toolkit(recording.toolkit.empty() ? "unknown toolkit" : recording.toolkit);
  *result.mutable_workload() = ToProto(recording.workload);
  for (std::size_t axis = 0; axis < recording.parameters.size(); ++axis) {
    const Parameter& parameter = recording.parameters[axis];
    (*result.mutable_config())[parameter.name] = ToProto(parameter.values[trial.point[axis]]);
  }
  if (trial.finish_time) *result.mutable_finish_time() = ToProto(*trial.finish_time);

  v1::Measurement& measurement = *result.mutable_measurement();
  measurement.set_status(ToTrialStatus(trial.status));
  measurement.set_message(trial.message);
  if (trial.time_ms) SetTime(trial, *trial.time_ms, measurement);
  measurement.mutable_samples_ms()->Add(trial.samples_ms.begin(), trial.samples_ms.end());
  measurement.set_sample_count(trial.summary ? trial.summary->count
                                             : measurement.samples_ms_size());
  measurement.mutable_metrics()->insert(trial.metrics.begin(), trial.metrics.end());
  measurement.set_compile_ms(trial.compile_ms.value_or(0));
  return result;
}

}  // namespace tunefleet::client
