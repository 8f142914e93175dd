#include "server/rpc/listening.h"

#include <fmt/core.h>
#include <grpcpp/security/server_credentials.h>

#include "core/base/error.h"
#include "core/base/value.h"
#include "platform/access/pem.h"
#include "platform/address/address.h"
#include "server/rpc/tls_credentials.h"
#include "server/rpc/tls_files.h"

namespace tunefleet::server {

void CheckListenAddress(const std::string& address, std::string_view flag) {
  if (address.starts_with("unix:") && address != "unix:") return;
  const std::size_t colon = address.rfind(':');
  const Value port = ValueFromText(address.substr(colon + 1));
  if (colon != std::string::npos && colon > 0 && port >= Value(std::int64_t{0}) &&
      port <= Value(std::int64_t{65535})) {
    return;
  }
  throw BadInput(fmt::format("{}: \"{}\" is not an address such as 127.0.0.1:7470", flag, address));
}

void Listening::CheckTls() const {
  const TlsIdentity identity = ReadIdentity(tls_cert, tls_key);
  if (is_mutual() && !has_tls()) throw BadInput("--tls-client-ca needs --tls-cert and --tls-key");
  if (!has_tls()) return;
  if (is_socket()) throw BadInput("--tls-cert: clients do not speak TLS on a unix socket");
  CheckEachCertificate(ReadClientCas(), tls_client_ca, "--tls-client-ca");
  CheckServable(identity, tls_cert);
  WarnIfExpired(identity, tls_cert);
}

std::string Listening::ReadClientCas() const {
  return is_mutual() ? ReadCertificates(tls_client_ca, "--tls-client-ca") : "";
}

bool Listening::is_beyond_loopback() const {
  std::string host = address.substr(0, address.rfind(':'));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return !is_socket() && !IsLoopback(host);
}

std::shared_ptr<grpc::ServerCredentials> Listening::MakeCredentials() const {
  if (!has_tls()) return grpc::InsecureServerCredentials();
  return MakeRenewingCredentials(*this);
}

}  // namespace tunefleet::server
