#include <google/protobuf/util/message_differencer.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "platform/logging/log_scope.h"
#include "server/imports/trial_import.h"
#include "server/rpc/handler.h"
#include "server/rpc/request_checks.h"
#include "server/scheduler/intake.h"
#include "server/scheduler/trial_list.h"
#include "server/store/bests.h"
#include "server/store/blobs.h"
#include "server/store/deletion.h"
#include "server/store/job_status.h"
#include "server/store/revokes.h"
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
  explicit TuningHandlers(Backing& backing) : backing_(backing) {}

  grpc::Service& service() override { return *this; }

  grpc::Status SubmitJob(grpc::ServerContext* context, const v1::SubmitJobRequest* request,
                         v1::SubmitJobResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      caller.RequirePriority(request->priority());
      v1::SubmitJobRequest signed_request = *request;
      signed_request.set_submitter(caller.NameOr(request->submitter()));
      v1::JobStatus status =
          server::SubmitJob(database_, backing_.scheduler.server_id(), signed_request);
      if (caller.stored() != nullptr && status.submitter() != signed_request.submitter()) {
        throw Error(Error::Code::kFailedPrecondition, "another submitter has used this key",
                    "idempotency_key");
      }
      *response->mutable_status() = std::move(status);
    });
  }

  grpc::Status GetJob(grpc::ServerContext* context, const v1::GetJobRequest* request,
                      v1::GetJobResponse* response) override {
    return Serve(backing_, context, request, [&] {
      *response = database_.Transact([&](Transaction& tx) { return ReadJobPage(tx, *request); });
      AwaitWinners(response->status());
      if (!request->include_job()) return;
      *response->mutable_job() =
          database_.Transact([&](Transaction& tx) { return ReadJob(tx, request->id()); });
    });
  }

  grpc::Status ListJobs(grpc::ServerContext* context, const v1::ListJobsRequest* request,
                        v1::ListJobsResponse* response) override {
    return Query(context, request,
                 [&](Transaction& tx) { *response = server::ListJobs(tx, *request); });
  }

  grpc::Status WatchJob(grpc::ServerContext* context, const v1::WatchJobRequest* request,
                        grpc::ServerWriter<v1::WatchJobResponse>* writer) override {
    return Serve(backing_, context, request,
                 [&](const Caller& caller) { Watch(*context, caller, request->id(), *writer); });
  }

  grpc::Status CancelJob(grpc::ServerContext* context, const v1::CancelJobRequest* request,
                         v1::CancelJobResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      bool was_active = false;
      *response->mutable_status() = database_.Transact([&](Transaction& tx) {
        caller.RequireOwner(ReadSubmitter(tx, request->id()),
                            "cancel job " + std::to_string(request->id()));
        StopJob(tx, request->id(), v1::JOB_STATE_CANCELLED, "");
        was_active = !tx.tally().ended_jobs.empty();
        return ReadJobStatus(tx, request->id());
      });
      if (!was_active) return;
      const LogScope scope({.job = request->id()});
      spdlog::info("job {} was cancelled by \"{}\"", request->id(), caller.NameOr("anyone"));
    });
  }

  grpc::Status FinishJob(grpc::ServerContext* context, const v1::FinishJobRequest* request,
                         v1::FinishJobResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      *response->mutable_status() = database_.Transact([&](Transaction& tx) {
        caller.RequireOwner(ReadSubmitter(tx, request->id()),
                            "finish job " + std::to_string(request->id()));
        RequestFinish(tx, request->id());
        return ReadJobStatus(tx, request->id());
      });
      AwaitWinners(response->status());
    });
  }

  grpc::Status DeleteJob(grpc::ServerContext* context, const v1::DeleteJobRequest* request,
                         v1::DeleteJobResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      *response = database_.Transact([&](Transaction& tx) {
        caller.RequireOwner(ReadSubmitter(tx, request->id()),
                            "delete job " + std::to_string(request->id()));
        return server::DeleteJob(tx, *request);
      });
      backing_.lookups.CatchUp();
      const LogScope scope({.job = request->id()});
      spdlog::info("job {} was deleted by \"{}\"", request->id(), caller.NameOr("anyone"));
    });
  }

  grpc::Status ListTrials(grpc::ServerContext* context, const v1::ListTrialsRequest* request,
                          v1::ListTrialsResponse* response) override {
    return Serve(backing_, context, request,
                 [&] { *response = ListJobTrials(database_, *request); });
  }

  grpc::Status ListFinals(grpc::ServerContext* context, const v1::ListFinalsRequest* request,
                          v1::ListFinalsResponse* response) override {
    return Serve(backing_, context, request,
                 [&] { *response = ListJobFinals(database_, *request); });
  }

  grpc::Status ImportTrials(grpc::ServerContext* context,
                            grpc::ServerReader<v1::ImportTrialsRequest>* reader,
                            v1::ImportTrialsResponse* response) override {
    v1::ImportTrialsRequest piece;
    return Serve(backing_, context, &piece, [&](const Caller& caller) {
      reader->Read(&piece);
      piece.mutable_header()->set_submitter(caller.NameOr(piece.header().submitter()));
      TrialImport import(piece.header());
      do {
        backing_.keyring.Recheck(caller);
        import.Add(piece.trials());
      } while (reader->Read(&piece));
      *response = import.Finish(database_);
    });
  }

  grpc::Status ReportHints(grpc::ServerContext* context, const v1::ReportHintsRequest* request,
                           v1::ReportHintsResponse* /*response*/) override {
    return Query(context, request, [&](Transaction& tx) {
      CheckRequest(*request);
      SaveHints(tx, *request);
    });
  }

  grpc::Status ListAgents(grpc::ServerContext* context, const v1::ListAgentsRequest* request,
                          v1::ListAgentsResponse* response) override {
    return Query(context, request, [&](Transaction& tx) {
      *response = server::ListAgents(tx, backing_.scheduler.server_id(), *request);
    });
  }

  grpc::Status FindMissingBlobs(grpc::ServerContext* context,
                                const v1::FindMissingBlobsRequest* request,
                                v1::FindMissingBlobsResponse* response) override {
    return Serve(backing_, context, request, [&] {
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
    const v1::UploadBlobRequest* const kind = nullptr;
    return Serve(backing_, context, kind, [&](const Caller& caller) { Upload(caller, *reader); });
  }

  grpc::Status ListBestRevisions(grpc::ServerContext* context,
                                 const v1::ListBestRevisionsRequest* request,
                                 v1::ListBestRevisionsResponse* response) override {
    return Query(context, request,
                 [&](Transaction& tx) { *response = server::ListBestRevisions(tx, *request); });
  }

  grpc::Status RevokeBest(grpc::ServerContext* context, const v1::RevokeBestRequest* request,
                          v1::RevokeBestResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      CheckRequest(*request);
      *response->mutable_revision() = database_.Transact([&](Transaction& tx) {
        return server::RevokeBest(tx, *request, {caller.NameOr(""), caller.is_admin()});
      });
      backing_.lookups.CatchUp();
    });
  }

 private:
  template <typename Request, typename Work>
  grpc::Status Query(grpc::ServerContext* context, const Request* request, const Work& work) {
    return Serve(backing_, context, request, [&] { database_.Transact(work); });
  }

  // Whoever learns that a job has ended can look its winners up.
  void AwaitWinners(const v1::JobStatus& status) {
    if (status.has_finish_time()) backing_.lookups.CatchUp();
  }

  void Upload(const Caller& caller, grpc::ServerReader<v1::UploadBlobRequest>& reader) try {
    v1::UploadBlobRequest piece;
    reader.Read(&piece);
    CheckRequest(piece);
    BlobWriter blob(database_, piece.digest(), piece.size_bytes(), caller.NameOr(""),
                    backing_.upload_limits);
    do {
      backing_.keyring.Recheck(caller);
      blob.Append(piece.data());
    } while (reader.Read(&piece));
    blob.Finish();
  } catch (const DatabaseError& error) {
    // A client that tried again would fill the disk again.
    if (error.trouble() == Trouble::kFull)
      throw Error(Error::Code::kFailedPrecondition, error.what());
    throw;
  }

  void Watch(const grpc::ServerContext& context, const Caller& caller, std::int64_t id,
             grpc::ServerWriter<v1::WatchJobResponse>& writer) {
    using Clock = std::chrono::steady_clock;
    JobWatchers::Watch watch(backing_.scheduler.watchers(), id);
    v1::WatchJobResponse sent;
    while (!context.IsCancelled()) {
      if (backing_.stopping) throw Error(Error::Code::kUnavailable, "the server is stopping");
      backing_.keyring.Recheck(caller);
      const Clock::time_point start = Clock::now();
      v1::JobStatus status =
          database_.Transact([&](Transaction& tx) { return ReadJobStatus(tx, id); });
      AwaitWinners(status);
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
  Database& database_ = backing_.database;
};

}  // namespace

std::unique_ptr<Handlers> MakeTuningService(Backing& backing) {
  return std::make_unique<TuningHandlers>(backing);
}

}  // namespace tunefleet::server
