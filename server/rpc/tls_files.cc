#include "server/rpc/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "core/base/error.h"

namespace tunefleet::server {

// gRPC does the same, but does not tell its caller if that fails.
void CheckServable(const TlsIdentity& identity, const std::string& path) {
  CheckEachCertificate(identity.chain_pem, path, "--tls-cert");
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free);
  if (context && UseIdentity(*context, identity)) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw BadInput(fmt::format("--tls-cert: OpenSSL will not serve {}: {}", path,
                             reason != nullptr ? reason : "it gives no reason"));
}

void WarnIfExpired(const TlsIdentity& identity, const std::string& path) {
  for (const Certificate& certificate : CertificatesIn(identity.chain_pem)) {
    const ASN1_TIME* end = X509_get0_notAfter(certificate.get());
    if (X509_cmp_current_time(end) > 0) continue;
    spdlog::warn("a certificate in {} expired at {}; clients refuse it until the file is renewed",
                 path, CertificateTimeText(*end));
  }
}

double ExpiryTime(const TlsIdentity& identity) {
  double earliest = std::numeric_limits<double>::infinity();
  for (const Certificate& certificate : CertificatesIn(identity.chain_pem)) {
    std::tm end{};
    if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &end) != 1) return 0;
    earliest = std::min(earliest, static_cast<double>(timegm(&end)));
  }
  return earliest;
}

std::string ExpiryText(const TlsIdentity& identity) {
  const std::vector<Certificate> chain = CertificatesIn(identity.chain_pem);
  return CertificateTimeText(*X509_get0_notAfter(chain.at(0).get()));
}

}  // namespace tunefleet::server
