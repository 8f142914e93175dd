#pragma once

#include <openssl/ossl_typ.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Certificates and keys, in the PEM files that users name.
namespace tunefleet {

using Certificate = std::unique_ptr<X509, void (*)(X509*)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)>;

// In their order, up to the first that is damaged.
[[nodiscard]] std::vector<Certificate> CertificatesIn(std::string_view pem);

// Null if there is none, or it needs a passphrase.
[[nodiscard]] PrivateKey PrivateKeyIn(std::string_view pem);

// "2026-03-01 13:05:09 UTC".
[[nodiscard]] std::string CertificateTimeText(const ASN1_TIME& time);

// The text of a file of certificates. Throws Error, naming `flag`, if it is something else.
[[nodiscard]] std::string ReadCertificates(const std::string& path, std::string_view flag);

// Throws Error, naming `flag`, if one of the certificates in `pem`, the text of `path`, is damaged.
// ReadCertificates looks only at the first, since a system's CAs take long to parse.
void CheckEachCertificate(std::string_view pem, const std::string& path, std::string_view flag);

// What one side of a connection shows of itself.
struct TlsIdentity {
  bool operator==(const TlsIdentity&) const = default;

  std::string chain_pem{};
  std::string key_pem{};
};

// The files of --tls-cert and --tls-key. Empty if neither is given. Throws Error unless they
// belong together.
[[nodiscard]] TlsIdentity ReadIdentity(const std::string& cert_path, const std::string& key_path);

// Has the connections of `context` show `identity`. If false, OpenSSL's last error says why.
[[nodiscard]] bool UseIdentity(SSL_CTX& context, const TlsIdentity& identity);

}  // namespace tunefleet
