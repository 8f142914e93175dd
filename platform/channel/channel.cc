#include "platform/channel/channel.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>

#include "platform/dial/dial.h"
#include "platform/dial/wire.h"

namespace tunefleet {
namespace {

constexpr std::chrono::seconds kTimeToFindFault(3);
constexpr std::chrono::seconds kTimeToResolve(3);

std::shared_ptr<grpc::ChannelCredentials> TlsWith(const Credentials& credentials) {
  return grpc::SslCredentials(
      {.pem_root_certs = credentials.ca_pem.empty() ? CasOfEnvironment() : credentials.ca_pem,
       .pem_private_key = credentials.identity.key_pem,
       .pem_cert_chain = credentials.identity.chain_pem});
}

}  // namespace

std::vector<ServerAddress> ChannelRoutes(const std::string& address) {
  const ServerAddress server = ParseAddress(address);
  try {
    return RoutesTo(server, DeadlineIn(kTimeToResolve));
  } catch (const Error&) {
    return {server};
  }
}

ServerAddress RouteInTurn(const std::string& address, std::size_t turn) {
  std::vector<ServerAddress> routes = ChannelRoutes(address);
  // A name server may rotate its answers in step with the turns.
  if (turn > 0) std::ranges::sort(routes, {}, &ServerAddress::ips);
  return routes[turn % routes.size()];
}

std::shared_ptr<grpc::Channel> OpenChannel(const ServerAddress& route,
                                           const Credentials& credentials,
                                           const grpc::ChannelArguments& arguments) {
  grpc::ChannelArguments named = arguments;
  if (route.ips.size() > 1) {
    // The certificate is checked against this.
    named.SetString(GRPC_ARG_DEFAULT_AUTHORITY, fmt::format("{}:{}", route.host, route.port));
  }
  return grpc::CreateCustomChannel(
      GrpcTarget(route),
      credentials.UsesTls(route) ? TlsWith(credentials) : grpc::InsecureChannelCredentials(),
      named);
}

void Authorize(grpc::ClientContext& context, const Credentials& credentials) {
  if (!credentials.token.empty()) context.AddMetadata("authorization", credentials.Authorization());
}

std::optional<Error> FindTlsFault(const grpc::Status& status, const std::string& address,
                                  const Credentials& credentials) {
  const std::string& cause = status.error_message();
  if (!cause.starts_with("failed to connect")) return std::nullopt;
  // A server that is not there is not tried twice.
  for (const char* absence : {"Connection refused", "imeout", "imed out", "No route"}) {
    if (cause.find(absence) != std::string::npos) return std::nullopt;
  }
  const std::optional<Error> fault =
      FindTlsFault(ParseAddress(address), credentials, DeadlineIn(kTimeToFindFault));
  if (!fault) return std::nullopt;
  return Error(fault->code(), fmt::format("the server at {}: {}", address, fault->what()));
}

}  // namespace tunefleet
