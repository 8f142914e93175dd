#include <fmt/core.h>

#include <optional>

#include "server/rpc/change_waits.h"
#include "server/rpc/handler.h"
#include "server/rpc/unary_call.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

constexpr int kMostBatchedLookups = 1000;

// Unknown fields go out as they came in, so the response is never decoded and encoded again.
void SendAs(const std::string& encoded, v1::GetBestConfigResponse& response) {
  v1::GetBestConfigResponse::GetReflection()->MutableUnknownFields(&response)->ParseFromString(
      encoded);
}

using LookupBase = v1::LookupService::WithRawMethod_GetBestConfig<
    v1::LookupService::WithRawMethod_BatchGetBestConfigs<
        v1::LookupService::WithAsyncMethod_AwaitChange<v1::LookupService::Service>>>;

class LookupHandlers final : public Handlers, public LookupBase {
 public:
  explicit LookupHandlers(Backing& backing) : backing_(backing) {}

  grpc::Service& service() override { return *this; }

  void Start(EventLoop& loop) override {
    grpc::ServerCompletionQueue* queue = loop.queue();
    single_.rule = Rule::Of(*v1::GetBestConfigRequest::descriptor());
    single_.request = [this, queue](auto* context, auto* request, auto* writer, auto* event) {
      RequestGetBestConfig(context, request, writer, queue, queue, event);
    };
    single_.handle = [this](const std::string& request) {
      const Activity::Call call(backing_.activity);
      return backing_.lookups.FindSerialized(request);
    };
    batch_.rule = Rule::Of(*v1::BatchGetBestConfigsRequest::descriptor());
    batch_.request = [this, queue](auto* context, auto* request, auto* writer, auto* event) {
      RequestBatchGetBestConfigs(context, request, writer, queue, queue, event);
    };
    batch_.handle = [this](const std::string& request) { return FindAll(request); };
    AcceptUnaryCalls(loop, backing_.keyring, single_);
    AcceptUnaryCalls(loop, backing_.keyring, batch_);
    change_waits_.emplace(loop, backing_,
                          [this, queue](auto* context, auto* request, auto* writer, auto* event) {
                            RequestAwaitChange(context, request, writer, queue, queue, event);
                          });
  }

  grpc::Status ListBests(grpc::ServerContext* context, const v1::ListBestsRequest* request,
                         v1::ListBestsResponse* response) override {
    return Serve(backing_, context, request, [&] { *response = backing_.lookups.List(*request); });
  }

  grpc::Status ListMisses(grpc::ServerContext* context, const v1::ListMissesRequest* request,
                          v1::ListMissesResponse* response) override {
    return Serve(backing_, context, request,
                 [&] { *response = backing_.lookups.ListMisses(*request); });
  }

 private:
  std::string FindAll(const std::string& serialized) {
    const Activity::Call call(backing_.activity);
    v1::BatchGetBestConfigsRequest request;
    if (!request.ParseFromString(serialized)) throw BadInput("the request cannot be decoded");
    v1::BatchGetBestConfigsResponse response;
    if (request.requests_size() > kMostBatchedLookups) {
      throw BadInput(fmt::format("a batch holds at most {} lookups", kMostBatchedLookups));
    }
    for (const v1::GetBestConfigRequest& lookup : request.requests()) {
      auto& answer = *response.add_answers();
      try {
        const std::string encoded = backing_.lookups.Find(lookup);
        SendAs(encoded, *answer.mutable_response());
      } catch (const Error& error) {
        if (error.code() == Error::Code::kUnavailable) throw;
        const grpc::Status status = StatusOf(error);
        answer.set_code(status.error_code());
        answer.set_message(status.error_message());
      }
    }
    return response.SerializeAsString();
  }

  Backing& backing_;
  LoopMethod single_;
  LoopMethod batch_;
  std::optional<ChangeWaits> change_waits_;
};

}  // namespace

std::unique_ptr<Handlers> MakeLookupService(Backing& backing) {
  return std::make_unique<LookupHandlers>(backing);
}

}  // namespace tunefleet::server
