#include "server/rpc/listening.h"

#include <grpcpp/security/server_credentials.h>
#include <openssl/x509.h>
#include <spdlog/spdlog.h>

#include "core/base/error.h"
#include "core/base/value.h"
#include "platform/access/pem.h"
#include "platform/address/address.h"
#include "server/rpc/tls_credentials.h"

namespace tunefleet::server {
namespace {

TlsFiles ReadTlsFiles(const Listening& listening) {
  TlsFiles files{.identity = ReadIdentity(listening.tls_cert, listening.tls_key)};
  if (!listening.tls_client_ca.empty()) {
    if (!listening.has_tls()) throw BadInput("--tls-client-ca needs --tls-cert and --tls-key");
    files.client_cas = ReadCertificates(listening.tls_client_ca, "--tls-client-ca");
  }
  return files;
}

}  // namespace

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
  const TlsIdentity identity = ReadTlsFiles(*this).identity;
  if (!has_tls()) return;
  if (is_socket()) throw BadInput("--tls-cert: clients do not speak TLS on a unix socket");
  for (const Certificate& certificate : CertificatesIn(identity.chain_pem)) {
    const ASN1_TIME* end = X509_get0_notAfter(certificate.get());
    if (X509_cmp_current_time(end) > 0) continue;
    spdlog::warn("a certificate in {} expired at {}; clients refuse it until the file is renewed",
                 tls_cert, CertificateTimeText(*end));
  }
}

bool Listening::is_beyond_loopback() const {
  std::string host = address.substr(0, address.rfind(':'));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return !is_socket() && !IsLoopback(host);
}

std::shared_ptr<grpc::ServerCredentials> Listening::MakeCredentials() const {
  if (!has_tls()) return grpc::InsecureServerCredentials();
  return MakeRenewingCredentials([listening = *this] { return ReadTlsFiles(listening); });
}

}  // namespace tunefleet::server
