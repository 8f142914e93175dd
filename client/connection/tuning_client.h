#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/connection.h"
#include "tunefleet/v1/tuning_service.pb.h"

namespace tunefleet::client {

using HistoryEntry = v1::ListBestRevisionsResponse::Entry;

// TuningService without its paging and streaming. The .proto says what each call means; failures
// are thrown as Connection::Call throws them.
class TuningClient {
 public:
  static constexpr std::size_t kAnySize = SIZE_MAX;

  explicit TuningClient(Connection& connection) : connection_(connection) {}

  // Gives the request an idempotency key if it has none, so that a retry makes no second job.
  v1::JobStatus SubmitJob(v1::SubmitJobRequest request);
  [[nodiscard]] v1::GetJobResponse GetJob(std::int64_t id);  // With what was submitted.
  v1::JobStatus CancelJob(std::int64_t id);
  v1::JobStatus FinishJob(std::int64_t id);  // With its first page of searches.
  v1::DeleteJobResponse DeleteJob(std::int64_t id, bool withdraw_bests);

  // These are summaries, which may lack searches.
  [[nodiscard]] std::vector<v1::JobStatus> ListJobs(bool active_only, std::size_t limit);
  // With all its searches, unless they have more than `most_bytes`.
  [[nodiscard]] v1::JobStatus Whole(v1::JobStatus job, std::size_t most_bytes = kAnySize);

  // Calls `on_status` for each change, and returns once the job has ended or `stop` is requested.
  // Only the status of its end is sure to have all searches.
  void WatchJob(std::int64_t id, const std::function<void(const v1::JobStatus&)>& on_status,
                const std::stop_token& stop);

  void ForEachTrial(const v1::ListTrialsRequest& request,
                    const std::function<void(const v1::Trial&)>& on_trial);

  [[nodiscard]] std::vector<v1::Final> ListFinals(std::int64_t job_id);

  // `trial_at` gives each of the header's trial_count trials, and again if the call is repeated.
  v1::ImportTrialsResponse ImportTrials(const v1::ImportTrialsRequest::Header& header,
                                        const std::function<v1::Trial(std::size_t)>& trial_at);

  void ReportHints(const v1::ReportHintsRequest& request);

  [[nodiscard]] std::vector<v1::AgentStatus> ListAgents();

  [[nodiscard]] std::vector<std::string> FindMissingBlobs(const std::vector<std::string>& digests);

  // Sends `bytes` a piece at a time, so they may be a mapped file of any size.
  void UploadBlob(const std::string& digest, std::string_view bytes);

  [[nodiscard]] std::vector<HistoryEntry> ListBestRevisions(
      const v1::ListBestRevisionsRequest& request);
  // Empty if the job's name belongs to nobody.
  [[nodiscard]] std::string OwnerOfName(const std::string& name);
  v1::BestRevision RevokeBest(const v1::RevokeBestRequest& request);

 private:
  Connection& connection_;
};

[[nodiscard]] inline bool HasEnded(const v1::JobStatus& job) {
  return job.state() != v1::JOB_STATE_UNSPECIFIED && job.state() != v1::JOB_STATE_QUEUED &&
         job.state() != v1::JOB_STATE_RUNNING;
}

}  // namespace tunefleet::client
