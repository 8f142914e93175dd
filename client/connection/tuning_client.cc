#include "client/connection/tuning_client.h"

#include <optional>

#include "client/connection/calls.h"
#include "platform/system/host.h"
#include "tunefleet/v1/tuning_service.grpc.pb.h"

namespace tunefleet::client {
namespace {

using TuningStub = v1::TuningService::Stub;

constexpr std::size_t kChunkBytes = 1 << 20;

// The first page with the searches of all, unless they have more than `most_bytes`.
std::optional<v1::GetJobResponse> ReadPages(Connection& connection, v1::GetJobRequest request,
                                            std::size_t most_bytes) {
  v1::GetJobResponse whole = CallOnce(connection, &TuningStub::GetJob, request);
  request.set_include_job(false);
  for (std::size_t bytes = whole.status().ByteSizeLong(); bytes <= most_bytes;) {
    if (whole.next_page_token().empty()) return whole;
    request.set_page_token(whole.next_page_token());
    v1::GetJobResponse page = CallOnce(connection, &TuningStub::GetJob, request);
    bytes += page.ByteSizeLong();
    for (v1::SearchStatus& search : *page.mutable_status()->mutable_searches()) {
      *whole.mutable_status()->add_searches() = std::move(search);
    }
    whole.set_next_page_token(page.next_page_token());
  }
  return std::nullopt;
}

}  // namespace

v1::JobStatus TuningClient::SubmitJob(v1::SubmitJobRequest request) {
  if (request.idempotency_key().empty()) request.set_idempotency_key(RandomId());
  return Whole(CallOnce(connection_, &TuningStub::SubmitJob, request).status());
}

v1::GetJobResponse TuningClient::GetJob(std::int64_t id) {
  v1::GetJobRequest request;
  request.set_id(id);
  request.set_include_job(true);
  return ReadPages(connection_, request, kAnySize).value();
}

v1::JobStatus TuningClient::Whole(v1::JobStatus job, std::size_t most_bytes) {
  if (job.searches_size() >= job.search_count()) return job;
  v1::GetJobRequest request;
  request.set_id(job.id());
  std::optional<v1::GetJobResponse> whole = ReadPages(connection_, request, most_bytes);
  return std::move(whole ? *whole->mutable_status() : job);
}

std::vector<v1::JobStatus> TuningClient::ListJobs(bool active_only, std::size_t limit) {
  v1::ListJobsRequest request;
  request.set_active_only(active_only);
  std::vector<v1::JobStatus> jobs;
  CallForPages(connection_, &TuningStub::ListJobs, request,
               [&](auto& page) { return Collect(jobs, *page.mutable_jobs(), limit); });
  return jobs;
}

v1::JobStatus TuningClient::CancelJob(std::int64_t id) {
  v1::CancelJobRequest request;
  request.set_id(id);
  return Whole(CallOnce(connection_, &TuningStub::CancelJob, request).status());
}

v1::JobStatus TuningClient::FinishJob(std::int64_t id) {
  v1::FinishJobRequest request;
  request.set_id(id);
  return CallOnce(connection_, &TuningStub::FinishJob, request).status();
}

v1::DeleteJobResponse TuningClient::DeleteJob(std::int64_t id, bool withdraw_bests) {
  v1::DeleteJobRequest request;
  request.set_id(id);
  request.set_withdraw_bests(withdraw_bests);
  return CallOnce(connection_, &TuningStub::DeleteJob, request);
}

void TuningClient::WatchJob(std::int64_t id,
                            const std::function<void(const v1::JobStatus&)>& on_status,
                            const std::stop_token& stop) {
  v1::WatchJobRequest request;
  request.set_id(id);
  std::optional<v1::JobStatus> last;
  connection_.Stream([&](const auto& channel, grpc::ClientContext& context) {
    const std::stop_callback cancel(stop, [&context] { context.TryCancel(); });
    const auto reader = TuningStub(channel).WatchJob(&context, request);
    v1::WatchJobResponse response;
    while (reader->Read(&response)) {
      if (HasEnded(response.status())) {
        last = std::move(*response.mutable_status());
      } else {
        on_status(response.status());
      }
    }
    const grpc::Status status = reader->Finish();
    if (last || stop.stop_requested()) return grpc::Status::OK;
    return status.ok() ? grpc::Status(grpc::UNAVAILABLE, "it is stopping") : status;
  });
  if (last) on_status(Whole(*std::move(last)));
}

void TuningClient::ForEachTrial(const v1::ListTrialsRequest& request,
                                const std::function<void(const v1::Trial&)>& on_trial) {
  CallForPages(connection_, &TuningStub::ListTrials, request, [&](const auto& page) {
    for (const v1::Trial& trial : page.trials()) on_trial(trial);
    return true;
  });
}

std::vector<v1::Final> TuningClient::ListFinals(std::int64_t job_id) {
  v1::ListFinalsRequest request;
  request.set_job_id(job_id);
  std::vector<v1::Final> finals;
  CallForPages(connection_, &TuningStub::ListFinals, request,
               [&](auto& page) { return Collect(finals, *page.mutable_finals()); });
  return finals;
}

v1::ImportTrialsResponse TuningClient::ImportTrials(
    const v1::ImportTrialsRequest::Header& header,
    const std::function<v1::Trial(std::size_t)>& trial_at) {
  v1::ImportTrialsResponse response;
  connection_.Stream([&](const auto& channel, grpc::ClientContext& context) {
    const auto writer = TuningStub(channel).ImportTrials(&context, &response);
    v1::ImportTrialsRequest request;
    *request.mutable_header() = header;
    const auto count = static_cast<std::size_t>(header.trial_count());
    std::size_t next = 0;
    do {
      for (std::size_t bytes = 0; next < count && bytes < kChunkBytes; ++next) {
        bytes += (*request.add_trials() = trial_at(next)).ByteSizeLong();
      }
      if (!writer->Write(request)) break;  // Finish says why.
      request.Clear();
    } while (next < count);
    writer->WritesDone();
    return writer->Finish();
  });
  if (header.dry_run()) return response;
  *response.mutable_status() = Whole(std::move(*response.mutable_status()));
  return response;
}

void TuningClient::ReportHints(const v1::ReportHintsRequest& request) {
  CallOnce(connection_, &TuningStub::ReportHints, request);
}

std::vector<v1::AgentStatus> TuningClient::ListAgents() {
  std::vector<v1::AgentStatus> agents;
  CallForPages(connection_, &TuningStub::ListAgents, v1::ListAgentsRequest(),
               [&](auto& page) { return Collect(agents, *page.mutable_agents()); });
  return agents;
}

std::vector<std::string> TuningClient::FindMissingBlobs(const std::vector<std::string>& digests) {
  v1::FindMissingBlobsRequest request;
  request.mutable_digests()->Add(digests.begin(), digests.end());
  const auto response = CallOnce(connection_, &TuningStub::FindMissingBlobs, request);
  return {response.digests().begin(), response.digests().end()};
}

void TuningClient::UploadBlob(const std::string& digest, std::string_view bytes) {
  connection_.Stream([&](const auto& channel, grpc::ClientContext& context) {
    v1::UploadBlobResponse response;
    const auto writer = TuningStub(channel).UploadBlob(&context, &response);
    v1::UploadBlobRequest request;
    request.set_digest(digest);
    request.set_size_bytes(static_cast<std::int64_t>(bytes.size()));
    for (std::size_t sent = 0; sent == 0 || sent < bytes.size(); sent += kChunkBytes) {
      request.mutable_data()->assign(bytes.substr(sent, kChunkBytes));
      if (!writer->Write(request)) break;  // Finish says why.
      request.Clear();
    }
    writer->WritesDone();
    return writer->Finish();
  });
}

std::vector<HistoryEntry> TuningClient::ListBestRevisions(
    const v1::ListBestRevisionsRequest& request) {
  std::vector<HistoryEntry> entries;
  CallForPages(connection_, &TuningStub::ListBestRevisions, request,
               [&](auto& page) { return Collect(entries, *page.mutable_entries()); });
  return entries;
}

std::string TuningClient::OwnerOfName(const std::string& name) {
  v1::ListBestRevisionsRequest request;
  request.set_job_name(name);
  request.set_page_size(1);
  return CallOnce(connection_, &TuningStub::ListBestRevisions, request).name_owner();
}

v1::BestRevision TuningClient::RevokeBest(const v1::RevokeBestRequest& request) {
  return CallOnce(connection_, &TuningStub::RevokeBest, request).revision();
}

}  // namespace tunefleet::client
