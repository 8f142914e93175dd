#include "client/tunectl/trial_export.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "client/connection/tuning_client.h"
#include "client/display/phrases.h"
#include "client/exports/trial_writer.h"
#include "core/wire/values.h"

namespace tunefleet::client {
namespace {

constexpr std::size_t kMostPlacesOffered = 12;

std::vector<ExportedPlace> CoveredPlaces(const v1::JobStatus& job, const BestQuery& which) {
  std::vector<ExportedPlace> places;
  for (const v1::SearchStatus& search : job.searches()) {
    if (search.trials().measured() + search.trials().reused() == 0) continue;
    for (const v1::Workload& workload : search.workloads()) {
      v1::BestKey key;
      key.set_device(search.device());
      key.set_toolkit(search.toolkit());
      *key.mutable_workload() = workload.values();
      if (!which.Covers(key)) continue;
      places.push_back({search.device(), search.toolkit(), FromProto(workload.values())});
    }
  }
  return places;
}

// A line for each, with the flags that tell it from the others.
std::string OfferPlaces(const std::vector<ExportedPlace>& places) {
  std::string text;
  for (std::size_t index = 0; index < std::min(places.size(), kMostPlacesOffered); ++index) {
    const ExportedPlace& place = places[index];
    const auto differs = [&](const auto& agrees) { return !std::ranges::all_of(places, agrees); };
    text += "\n ";
    if (differs([&](const ExportedPlace& other) { return other.device == place.device; })) {
      text += " --device " + ShellWord(place.device);
    }
    if (differs([&](const ExportedPlace& other) { return other.toolkit == place.toolkit; })) {
      text += " --toolkit " + ShellWord(place.toolkit);
    }
    for (const auto& entry : place.workload) {
      const auto has_entry = [&entry](const ExportedPlace& other) {
        return std::ranges::count(other.workload, entry) > 0;
      };
      if (differs(has_entry)) {
        text += " --workload " + ShellWord(entry.first + "=" + ToText(entry.second));
      }
    }
  }
  return text + (places.size() > kMostPlacesOffered ? "\n  ..." : "");
}

std::unique_ptr<TrialWriter> WriterFor(ExportFormat format, const ExportedJob& job) {
  if (format == ExportFormat::kCsv) return MakeCsvWriter(job);
  const std::string several =
      fmt::format("job {} has {} targets or workloads", job.status.id(), job.places.size());
  if (format == ExportFormat::kT4) {
    if (job.places.size() > 1) {
      Remark("Note: " + several +
             ", which only tunectl import tells apart in T4. For other "
             "tools, choose one with --device, --toolkit or --workload.");
    }
    return MakeT4Writer(job);
  }
  if (job.places.size() == 1) return MakeCacheWriter(job);
  throw BadInput(several + ", and a Kernel Tuner cache holds one; add one of these:" +
                 OfferPlaces(job.places));
}

}  // namespace

std::string ExportedTrials(std::int64_t job_id, ExportFormat format, const BestQuery& which,
                           Context& context) {
  TuningClient client(context.Connect());
  const v1::GetJobResponse found = client.GetJob(job_id);
  const ExportedJob job{.status = found.status(),
                        .job = found.job(),
                        .places = CoveredPlaces(found.status(), which),
                        .finals = format == ExportFormat::kCsv ? client.ListFinals(job_id)
                                                               : std::vector<v1::Final>()};
  if (job.places.empty()) {
    const v1::TrialCounts& counts = job.status.trials();
    const bool has_others = counts.measured() + counts.reused() > 0;
    throw Error(Error::Code::kNotFound,
                fmt::format("job {} has no trials{}", job_id,
                            has_others ? " with this device, toolkit and workload" : ""));
  }
  const std::unique_ptr<TrialWriter> writer = WriterFor(format, job);
  if (!HasEnded(job.status)) {
    Remark(fmt::format("Job {} has not ended; these are its trials so far.", job_id));
  }

  const std::set<ExportedPlace> places(job.places.begin(), job.places.end());
  v1::ListTrialsRequest request;
  request.set_job_id(job_id);
  request.set_include_samples(format != ExportFormat::kCsv);
  client.ForEachTrial(request, [&](const v1::Trial& trial) {
    if (places.contains({trial.device(), trial.toolkit(), FromProto(trial.workload())})) {
      writer->Add(trial);
    }
  });
  return writer->Finish();
}

}  // namespace tunefleet::client
