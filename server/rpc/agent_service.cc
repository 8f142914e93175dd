#include "server/rpc/services.h"
#include "server/rpc/status.h"
#include "server/rpc/work_stream.h"
#include "server/store/blobs.h"
#include "tunefleet/v1/agent_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

class AgentHandlers final
    : public Handlers,
      public v1::AgentService::WithAsyncMethod_Work<v1::AgentService::Service> {
 public:
  explicit AgentHandlers(Scheduler& scheduler) : scheduler_(scheduler) {}

  grpc::Service& service() override { return *this; }

  void Start(EventLoop& loop) override {
    AcceptWorkStreams(loop, scheduler_.dispatcher(),
                      [this, &loop](auto* context, auto* channel, auto* event) {
                        RequestWork(context, channel, loop.queue(), loop.queue(), event);
                      });
  }

  grpc::Status FetchJob(grpc::ServerContext* context, const v1::FetchJobRequest* request,
                        v1::FetchJobResponse* response) override {
    return Handle(*context, [&] {
      *response->mutable_job() = scheduler_.database().Transact(
          [&](Transaction& tx) { return ReadJob(tx, request->job_id()); });
    });
  }

  grpc::Status FetchBlob(grpc::ServerContext* context, const v1::FetchBlobRequest* request,
                         grpc::ServerWriter<v1::FetchBlobResponse>* writer) override {
    return Handle(*context, [&] {
      ReadBlob(scheduler_.database(), request->digest(), [&](std::string data) {
        v1::FetchBlobResponse piece;
        piece.set_data(std::move(data));
        return writer->Write(piece);
      });
    });
  }

 private:
  Scheduler& scheduler_;
};

}  // namespace

std::unique_ptr<Handlers> MakeAgentService(Backing& backing) {
  return std::make_unique<AgentHandlers>(backing.scheduler);
}

}  // namespace tunefleet::server
