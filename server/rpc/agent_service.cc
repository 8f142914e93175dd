#include "server/rpc/handler.h"
#include "server/rpc/work_stream.h"
#include "server/store/blobs.h"
#include "tunefleet/v1/agent_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

class AgentHandlers final
    : public Handlers,
      public v1::AgentService::WithAsyncMethod_Work<v1::AgentService::Service> {
 public:
  explicit AgentHandlers(Backing& backing) : backing_(backing) {}

  grpc::Service& service() override { return *this; }

  void Start(EventLoop& loop) override {
    AcceptWorkStreams(loop, backing_.scheduler.dispatcher(), keyring_,
                      [this, &loop](auto* context, auto* channel, auto* event) {
                        RequestWork(context, channel, loop.queue(), loop.queue(), event);
                      });
  }

  grpc::Status FetchJob(grpc::ServerContext* context, const v1::FetchJobRequest* request,
                        v1::FetchJobResponse* response) override {
    return HandleAdmitted<v1::FetchJobRequest>(keyring_, *context, [&] {
      *response->mutable_job() = backing_.database.Transact(
          [&](Transaction& tx) { return ReadJob(tx, request->job_id()); });
    });
  }

  grpc::Status FetchBlob(grpc::ServerContext* context, const v1::FetchBlobRequest* request,
                         grpc::ServerWriter<v1::FetchBlobResponse>* writer) override {
    return HandleAdmitted<v1::FetchBlobRequest>(keyring_, *context, [&](const Caller& caller) {
      ReadBlob(backing_.database, request->digest(), [&](std::string data) {
        keyring_.Recheck(caller);
        v1::FetchBlobResponse piece;
        piece.set_data(std::move(data));
        return writer->Write(piece);
      });
    });
  }

 private:
  Backing& backing_;
  const Keyring& keyring_ = backing_.keyring;
};

}  // namespace

std::unique_ptr<Handlers> MakeAgentService(Backing& backing) {
  return std::make_unique<AgentHandlers>(backing);
}

}  // namespace tunefleet::server
