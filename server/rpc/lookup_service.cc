#include <fmt/core.h>

#include "server/rpc/services.h"
#include "server/rpc/status.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

constexpr int kMostBatchedLookups = 1000;

// Unknown fields go out as they came in, so the response is never decoded and encoded again.
void SendAs(const std::string& encoded, v1::GetBestConfigResponse& response) {
  v1::GetBestConfigResponse::GetReflection()->MutableUnknownFields(&response)->ParseFromString(
      encoded);
}

class LookupHandlers final : public v1::LookupService::Service {
 public:
  explicit LookupHandlers(Backing& backing) : backing_(backing) {}

  grpc::Status GetBestConfig(grpc::ServerContext* context, const v1::GetBestConfigRequest* request,
                             v1::GetBestConfigResponse* response) override {
    return Serve(context, [&] { SendAs(backing_.lookups.Find(*request), *response); });
  }

  grpc::Status BatchGetBestConfigs(grpc::ServerContext* context,
                                   const v1::BatchGetBestConfigsRequest* request,
                                   v1::BatchGetBestConfigsResponse* response) override {
    return Serve(context, [&] {
      if (request->requests_size() > kMostBatchedLookups) {
        throw BadInput(fmt::format("a batch holds at most {} lookups", kMostBatchedLookups));
      }
      for (const v1::GetBestConfigRequest& lookup : request->requests()) {
        auto& answer = *response->add_answers();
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
    });
  }

  grpc::Status ListBests(grpc::ServerContext* context, const v1::ListBestsRequest* request,
                         v1::ListBestsResponse* response) override {
    return Serve(context, [&] { *response = backing_.lookups.List(*request); });
  }

  grpc::Status ListMisses(grpc::ServerContext* context, const v1::ListMissesRequest* request,
                          v1::ListMissesResponse* response) override {
    return Serve(context, [&] { *response = backing_.lookups.ListMisses(*request); });
  }

 private:
  template <typename Work>
  grpc::Status Serve(grpc::ServerContext* context, const Work& work) {
    const Activity::Call call(backing_.activity);
    return Handle(*context, work);
  }

  Backing& backing_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeLookupService(Backing& backing) {
  return std::make_unique<LookupHandlers>(backing);
}

}  // namespace tunefleet::server
