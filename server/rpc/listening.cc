#include "server/rpc/listening.h"

#include <grpcpp/security/server_credentials.h>
#include <openssl/x509.h>
#include <spdlog/spdlog.h>

#include "core/base/error.h"
#include "core/base/value.h"
#include "platform/access/pem.h"
#include "platform/address/address.h"

namespace tunefleet::server {
namespace {

constexpr unsigned kCertificateCheckSeconds = 1;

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
  const TlsIdentity identity = ReadIdentity(tls_cert, tls_key);
  if (!tls_client_ca.empty()) {
    if (!has_tls()) throw BadInput("--tls-client-ca needs --tls-cert and --tls-key");
    std::ignore = ReadCertificates(tls_client_ca, "--tls-client-ca");
  }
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
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          tls_key, tls_cert, tls_client_ca, kCertificateCheckSeconds));
  options.watch_identity_key_cert_pairs();
  if (!tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace tunefleet::server
