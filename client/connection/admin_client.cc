#include "client/connection/admin_client.h"

#include "client/connection/calls.h"
#include "tunefleet/v1/admin_service.grpc.pb.h"

namespace tunefleet::client {
namespace {

using AdminStub = v1::AdminService::Stub;

}  // namespace

v1::CollectGarbageResponse AdminClient::CollectGarbage(const v1::CollectGarbageRequest& request) {
  v1::CollectGarbageResponse response;
  connection_.Stream([&](const auto& channel, grpc::ClientContext& context) {
    return AdminStub(channel).CollectGarbage(&context, request, &response);
  });
  return response;
}

v1::CreateTokenResponse AdminClient::CreateToken(const v1::CreateTokenRequest& request) {
  return CallOnce(connection_, &AdminStub::CreateToken, request);
}

std::vector<v1::Token> AdminClient::ListTokens() {
  std::vector<v1::Token> tokens;
  CallForPages(connection_, &AdminStub::ListTokens, v1::ListTokensRequest(),
               [&](auto& page) { return Collect(tokens, *page.mutable_tokens()); });
  return tokens;
}

v1::RevokeTokenResponse AdminClient::RevokeToken(const v1::RevokeTokenRequest& request) {
  return CallOnce(connection_, &AdminStub::RevokeToken, request);
}

}  // namespace tunefleet::client
