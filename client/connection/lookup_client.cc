#include "client/connection/lookup_client.h"

#include "client/connection/calls.h"
#include "core/base/error.h"
#include "tunefleet/v1/lookup_service.grpc.pb.h"

namespace tunefleet::client {
namespace {

using LookupStub = v1::LookupService::Stub;

}  // namespace

std::optional<v1::GetBestConfigResponse> LookupClient::GetBestConfig(
    const v1::GetBestConfigRequest& request) {
  try {
    return RequireBestConfig(request);
  } catch (const Error& error) {
    if (error.code() != Error::Code::kNotFound) throw;
    return std::nullopt;
  }
}

v1::GetBestConfigResponse LookupClient::RequireBestConfig(const v1::GetBestConfigRequest& request) {
  return CallOnce(connection_, &LookupStub::GetBestConfig, request);
}

std::vector<v1::Best> LookupClient::ListBests(const v1::ListBestsRequest& request,
                                              std::size_t limit) {
  std::vector<v1::Best> bests;
  CallForPages(connection_, &LookupStub::ListBests, request,
               [&](auto& page) { return Collect(bests, *page.mutable_bests(), limit); });
  return bests;
}

v1::ListBestsResponse LookupClient::ListBestsAndRules(v1::ListBestsRequest request) {
  request.set_include_rules(true);
  v1::ListBestsResponse all;
  CallForPages(connection_, &LookupStub::ListBests, request, [&](const auto& page) {
    all.MergeFrom(page);
    return true;
  });
  return all;
}

std::vector<v1::Miss> LookupClient::ListMisses(std::size_t limit) {
  std::vector<v1::Miss> misses;
  CallForPages(connection_, &LookupStub::ListMisses, v1::ListMissesRequest(),
               [&](auto& page) { return Collect(misses, *page.mutable_misses(), limit); });
  return misses;
}

}  // namespace tunefleet::client
