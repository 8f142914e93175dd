#include "platform/channel/channel.h"

#include <fmt/core.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "platform/dial/wire.h"
#include "platform/system/file.h"
#include "platform/system/host.h"

namespace tunefleet {
namespace {

constexpr std::chrono::seconds kTimeToFindFault(3);

// Empty for gRPC's own idea of the system's CAs. OpenSSL, and so libtunefleet, first looks at
// SSL_CERT_FILE, and all clients should trust the same.
std::string TrustedCas(const Credentials& credentials) {
  const std::optional<std::string> file = GetEnv("SSL_CERT_FILE");
  if (!credentials.ca_pem.empty() || !file) return credentials.ca_pem;
  try {
    return ReadFile(*file);
  } catch (const Error&) {
    return "";
  }
}

std::shared_ptr<grpc::ChannelCredentials> TlsWith(const Credentials& credentials) {
  return grpc::SslCredentials({.pem_root_certs = TrustedCas(credentials),
                               .pem_private_key = credentials.identity.key_pem,
                               .pem_cert_chain = credentials.identity.chain_pem});
}

}  // namespace

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials,
                                           const grpc::ChannelArguments& arguments) {
  return grpc::CreateCustomChannel(GrpcTarget(address),
                                   credentials.UsesTls(ParseAddress(address))
                                       ? TlsWith(credentials)
                                       : grpc::InsecureChannelCredentials(),
                                   arguments);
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
