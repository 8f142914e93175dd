#include "client/imports/import_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "client/imports/recorded_trials.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/job/limits.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

void Relabel(const ImportLabels& labels, Recording& recording) {
  if (!labels.name.empty()) recording.kernel_name = labels.name;
  if (!labels.kernel_hash.empty()) recording.kernel_hash = labels.kernel_hash;
  if (!labels.device.empty()) recording.device_name = labels.device;
  if (!labels.toolkit.empty()) recording.toolkit = labels.toolkit;
  if (!labels.workload.empty()) recording.workload = labels.workload;
  recording.maximize = labels.maximize.value_or(recording.maximize);
}

// Such a file has been through a tool that quotes numbers, and its trials are no failures.
void RefuseQuotedTimes(const std::filesystem::path& path, const Recording& recording) {
  for (const RecordedTrial& trial : recording.trials) {
    if (trial.status != RecordedStatus::kFailed) continue;
    if (!AsNumber(ValueFromText(trial.message))) continue;
    throw BadInput(fmt::format(R"({}: the time of {} is the text "{}"; write it as a number)",
                               path.string(), ToText(recording.ConfigOf(trial)), trial.message));
  }
}

// Its objective is then misspelt, or its times are under a name that is not read.
void RefuseWithoutOutcomes(const std::filesystem::path& path, const Recording& recording) {
  const auto says_nothing = [](const RecordedTrial& trial) {
    return trial.status == RecordedStatus::kFailed && trial.message == kNoRecordedTime;
  };
  if (recording.trials.empty() || !std::ranges::all_of(recording.trials, says_nothing)) return;
  throw BadInput(fmt::format(R"({}: no record has a time, a failure or a number called "{}")",
                             path.string(), recording.objective));
}

}  // namespace

ImportRequest::ImportRequest(const std::filesystem::path& path, const ImportLabels& labels)
    : source_(CleanText(path.filename().string(), kMaxNameBytes)),
      recordings_(ReadRecordings(path)) {
  std::set<std::tuple<std::string, std::string, Values>> places;
  std::size_t count = 0;
  if (recordings_.size() == 1) RefuseWithoutOutcomes(path, recordings_.front());
  for (Recording& recording : recordings_) {
    RefuseQuotedTimes(path, recording);
    Relabel(labels, recording);
    if (!places.emplace(recording.device_name, recording.toolkit, recording.workload).second) {
      throw BadInput(path.string() +
                     ": holds several targets or workloads, which --device, --toolkit and "
                     "--workload would make one");
    }
    ends_.push_back(count += recording.trials.size());
  }
  if (count == 0) throw BadInput(path.string() + ": has no trials");
}

v1::ImportTrialsRequest::Header ImportRequest::Header() const {
  const Recording& first = recordings_.front();
  v1::ImportTrialsRequest::Header header;
  header.set_name(CleanText(first.kernel_name, kMaxNameBytes));
  header.set_kernel_hash(first.kernel_hash);
  header.set_source(source_);
  header.set_trial_count(static_cast<std::int64_t>(ends_.back()));
  header.mutable_objective()->set_metric(first.objective == "time" ? "time_ms" : first.objective);
  header.mutable_objective()->set_maximize(first.maximize);
  for (const Parameter& parameter : first.parameters) {
    v1::Parameter& declared = *header.add_parameters();
    declared.set_name(parameter.name);
    for (const Value& value : parameter.values) *declared.add_values() = ToProto(value);
  }
  return header;
}

v1::Trial ImportRequest::TrialAt(std::size_t index) const {
  const auto end = std::ranges::upper_bound(ends_, index);
  const Recording& recording = recordings_[end - ends_.begin()];
  return ToTrial(recording, recording.trials[index + recording.trials.size() - *end]);
}

}  // namespace tunefleet::client
