#include "client/report/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/imports/recorded_trials.h"
#include "client/report/collector.h"
#include "core/base/error.h"
#include "core/wire/durations.h"
#include "core/wire/values.h"
#include "core/wire/words.h"

namespace tunefleet::client {
namespace {

std::string StateFact(const v1::JobStatus& job) {
  if (job.imported()) return fmt::format("Job {}, imported", job.id());
  std::string text = fmt::format("Job {}, {}", job.id(), ToWord(job.state()));
  if (job.has_finish_time()) {
    text += " after " + DurationText(FromProto(job.finish_time()) - FromProto(job.submit_time()));
  }
  return text;
}

// A recording is shown as the job that importing it would make.
ShownSearch SearchOf(const Recording& recording) {
  v1::Job job;
  if (recording.objective != "time") job.mutable_objective()->set_metric(recording.objective);
  job.mutable_objective()->set_maximize(recording.maximize);
  for (const Parameter& parameter : recording.parameters) {
    v1::Parameter& declared = *job.add_parameters();
    declared.set_name(parameter.name);
    for (const Value& value : parameter.values) *declared.add_values() = ToProto(value);
  }
  v1::JobStatus status;
  status.set_imported(true);
  v1::SearchStatus& given = *status.add_searches();
  given.set_state(v1::SEARCH_STATE_SUCCEEDED);
  *given.add_workloads()->mutable_values() = ToProto(recording.workload);
  if (!recording.trials.empty()) {
    const v1::Trial first = ToTrial(recording, recording.trials.front());
    given.set_device(first.device());
    given.set_toolkit(first.toolkit());
  }

  Collector collector(std::move(status), job);
  for (const RecordedTrial& trial : recording.trials) collector.Add(ToTrial(recording, trial));
  ShownSearch search = std::move(std::move(collector).Finish().front());
  search.device = recording.device_name;
  search.toolkit = recording.toolkit;
  return search;
}

}  // namespace

ShownSource ShowJob(TuningClient& client, std::int64_t id) {
  const v1::GetJobResponse response = client.GetJob(id);
  const v1::JobStatus& job = response.status();
  Collector collector(job, response.job());
  const auto has_winner = [](const v1::SearchStatus& search) { return !search.results().empty(); };
  std::string remark;
  try {
    for (const v1::Final& final : client.ListFinals(id)) collector.Add(final);
  } catch (const Error& error) {
    // The first release has no such call. If the server is away, the next call says so.
    if (error.code() != Error::Code::kUnavailable) throw;
    remark = fmt::format("The finals' samples are missing: {}", error.what());
  }
  v1::ListTrialsRequest request;
  request.set_job_id(id);
  // The samples that are drawn are the final's, where there is one.
  request.set_include_samples(!std::ranges::all_of(job.searches(), has_winner));
  client.ForEachTrial(request, [&](const v1::Trial& trial) { collector.Add(trial); });

  ShownSource source{.name = job.name(),
                     .facts = {StateFact(job), UtcText(FromProto(job.submit_time())),
                               job.submitter(), job.kernel_hash()},
                     .notes = {job.message(), remark},
                     .searches = std::move(collector).Finish()};
  if (!HasEnded(job)) {
    source.notes.push_back(
        fmt::format("The job has not ended{}. This page shows it as it was at {}.",
                    job.waiting_for().empty() ? "" : ", and is waiting for " + job.waiting_for(),
                    UtcText(std::chrono::system_clock::now())));
  }
  source.facts.insert(source.facts.end(), job.notes().begin(), job.notes().end());
  std::erase(source.facts, "");
  std::erase(source.notes, "");
  for (ShownSearch& search : source.searches) search.source = fmt::format("job {}", id);
  return source;
}

ShownSource ShowRecording(const std::filesystem::path& path) {
  const std::string file = path.filename();
  ShownSource source{.name = file, .facts = {"Recorded in " + file}, .notes = {}, .searches = {}};
  for (const Recording& recording : ReadRecordings(path)) {
    if (!recording.kernel_name.empty()) source.name = recording.kernel_name;
    if (recording.interrupted) {
      source.notes = {file +
                      " stops short, as when tuning is killed. Its whole records are shown."};
    }
    source.searches.push_back(SearchOf(recording));
    source.searches.back().source = file;
  }
  return source;
}

}  // namespace tunefleet::client
