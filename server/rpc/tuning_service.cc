#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <thread>

#include "server/rpc/request_checks.h"
#include "server/rpc/services.h"
#include "server/rpc/status.h"
#include "server/scheduler/intake.h"
#include "server/scheduler/trial_list.h"
#include "server/store/bests.h"
#include "server/store/blobs.h"
#include "server/store/job_status.h"
#include "server/store/trials.h"
#include "tunefleet/v1/tuning_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

constexpr std::chrono::milliseconds kLongestWatchPause(500);
constexpr std::chrono::milliseconds kShortestWatchPause(50);
// A large job's status is slow to read, and a watcher may take one part in this many of the time.
constexpr int kWatchDutyCycle = 10;

class TuningHandlers final : public Handlers, public v1::TuningService::Service {
 public:
  explicit TuningHandlers(Backing& backing)
      : backing_(backing), database_(backing.scheduler.database()) {}

  grpc::Service& service() override { return *this; }

  grpc::Status SubmitJob(grpc::ServerContext* context, const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    return Serve(context, [&] {
      *response->mutable_status() =
          server::SubmitJob(database_, backing_.scheduler.server_id(), *request);
    });
  }

  grpc::Status GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Serve(context, [&] {
      *response->mutable_status() = ReadStatus(request->id());
      if (!request->include_job()) return;
      *response->mutable_job() =
          database_.Transact([&](Transaction& tx) { return ReadJob(tx, request->id()); });
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Query(context, [&](Transaction& tx) { *response = server::ListJobs(tx, *request); });
  }

  grpc::Status WatchJob(grpc::ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return Serve(context, [&] { Watch(*context, request->id(), *writer); });
  }

  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return Query(context, [&](Transaction& tx) {
      StopJob(tx, request->id(), v1::JOB_STATE_CANCELLED, "");
      *response->mutable_status() = ReadJobStatus(tx, request->id());
    });
  }

  grpc::Status ListTrials(grpc::ServerContext* context, const v1::ListTrialsRequest* request,
                          v1::ListTrialsResponse* response) override {
    return Serve(context, [&] { *response = ListJobTrials(database_, *request); });
  }

  grpc::Status ReportHints(grpc::ServerContext* context, const v1::ReportHintsRequest* request,
                           v1::ReportHintsResponse* /*response*/) override {
    return Query(context, [&](Transaction& tx) {
      CheckRequest(*request);
      SaveHints(tx, *request);
    });
  }

  grpc::Status ListAgents(grpc::ServerContext* context, const v1::ListAgentsRequest* request,
                          v1::ListAgentsResponse* response) override {
    return Query(context, [&](Transaction& tx) {
      *response = server::ListAgents(tx, backing_.scheduler.server_id(), *request);
    });
  }

  grpc::Status FindMissingBlobs(grpc::ServerContext* context,
                                const v1::FindMissingBlobsRequest* request,
                                v1::FindMissingBlobsResponse* response) override {
    return Serve(context, [&] {
      CheckRequest(*request);
      const std::vector<std::string> digests(request->digests().begin(), request->digests().end());
      const auto stored =
          database_.Transact([&](Transaction& tx) { return FindBlobs(tx, digests); });
      for (const std::string& digest : digests) {
        if (!stored.contains(digest)) response->add_digests(digest);
      }
    });
  }

  grpc::Status UploadBlob(grpc::ServerContext* context,
                          grpc::ServerReader<v1::UploadBlobRequest>* reader,
                          v1::UploadBlobResponse* /*response*/) override {
    return Serve(context, [&] {
      v1::UploadBlobRequest piece;
      reader->Read(&piece);
      CheckRequest(piece);
      BlobWriter blob(database_, piece.digest(), piece.size_bytes());
      do {
        blob.Append(piece.data());
      } while (reader->Read(&piece));
      blob.Finish();
    });
  }

  grpc::Status ListBestRevisions(grpc::ServerContext* context,
                                 const v1::ListBestRevisionsRequest* request,
                                 v1::ListBestRevisionsResponse* response) override {
    return Query(context,
                 [&](Transaction& tx) { *response = server::ListBestRevisions(tx, *request); });
  }

  grpc::Status RevokeBest(grpc::ServerContext* context, const v1::RevokeBestRequest* request,
                          v1::RevokeBestResponse* response) override {
    return Serve(context, [&] {
      CheckRequest(*request);
      *response->mutable_revision() =
          database_.Transact([&](Transaction& tx) { return server::RevokeBest(tx, *request); });
      backing_.lookups.CatchUp();
    });
  }

 private:
  template <typename Work>
  grpc::Status Serve(grpc::ServerContext* context, const Work& work) {
    const Activity::Call call(backing_.activity);
    return Handle(*context, work);
  }

  template <typename Work>
  grpc::Status Query(grpc::ServerContext* context, const Work& work) {
    return Serve(context, [&] { database_.Transact(work); });
  }

  // Whoever learns that a job has ended can look its winners up.
  v1::JobStatus ReadStatus(std::int64_t id) {
    v1::JobStatus status =
        database_.Transact([&](Transaction& tx) { return ReadJobStatus(tx, id); });
    if (status.has_finish_time()) backing_.lookups.CatchUp();
    return status;
  }

  void Watch(const grpc::ServerContext& context, std::int64_t id,
             grpc::ServerWriter<v1::WatchJobResponse>& writer) {
    using Clock = std::chrono::steady_clock;
    JobWatchers::Watch watch(backing_.scheduler.watchers(), id);
    v1::WatchJobResponse sent;
    while (!context.IsCancelled()) {
      if (backing_.stopping) throw Error(Error::Code::kUnavailable, "the server is stopping");
      const Clock::time_point start = Clock::now();
      v1::JobStatus status = ReadStatus(id);
      const Clock::duration pause = std::clamp<Clock::duration>(
          (Clock::now() - start) * kWatchDutyCycle, kShortestWatchPause, 4 * kLongestWatchPause);
      if (!google::protobuf::util::MessageDifferencer::Equals(status, sent.status())) {
        *sent.mutable_status() = std::move(status);
        if (!writer.Write(sent) || sent.status().has_finish_time()) return;
      }
      std::this_thread::sleep_until(start + pause);
      watch.Await(kLongestWatchPause);
    }
  }

  Backing& backing_;
  Database& database_;
};

}  // namespace

std::unique_ptr<Handlers> MakeTuningService(Backing& backing) {
  return std::make_unique<TuningHandlers>(backing);
}

}  // namespace tunefleet::server
