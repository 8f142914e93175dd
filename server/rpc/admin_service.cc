#include <spdlog/spdlog.h>

#include "server/access/issuing.h"
#include "server/rpc/handler.h"
#include "server/store/garbage.h"
#include "tunefleet/v1/admin_service.grpc.pb.h"

namespace tunefleet::server {
namespace {

class AdminHandlers final : public Handlers, public v1::AdminService::Service {
 public:
  explicit AdminHandlers(Backing& backing) : backing_(backing) {}

  grpc::Service& service() override { return *this; }

  grpc::Status CollectGarbage(grpc::ServerContext* context,
                              const v1::CollectGarbageRequest* request,
                              v1::CollectGarbageResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      *response = server::CollectGarbage(database_, *request);
      if (request->dry_run()) return;
      spdlog::info(
          "gc by \"{}\" deleted {} data files, and the samples of {} trials and {} finals: {} "
          "bytes",
          caller.NameOr("anyone"), response->blobs(), response->trials(), response->finals(),
          response->freed_bytes());
    });
  }

  grpc::Status CreateToken(grpc::ServerContext* context, const v1::CreateTokenRequest* request,
                           v1::CreateTokenResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      *response = server::CreateToken(database_, backing_.keyring, caller, *request);
    });
  }

  grpc::Status ListTokens(grpc::ServerContext* context, const v1::ListTokensRequest* request,
                          v1::ListTokensResponse* response) override {
    return Serve(backing_, context, request, [&] {
      *response =
          database_.Transact([&](Transaction& tx) { return server::ListTokens(tx, *request); });
    });
  }

  grpc::Status RevokeToken(grpc::ServerContext* context, const v1::RevokeTokenRequest* request,
                           v1::RevokeTokenResponse* response) override {
    return Serve(backing_, context, request, [&](const Caller& caller) {
      *response = server::RevokeToken(database_, backing_.keyring, caller, *request);
    });
  }

 private:
  Backing& backing_;
  Database& database_ = backing_.database;
};

}  // namespace

std::unique_ptr<Handlers> MakeAdminService(Backing& backing) {
  return std::make_unique<AdminHandlers>(backing);
}

}  // namespace tunefleet::server
