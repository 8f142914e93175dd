#include "platform/access/credentials.h"

#include "core/base/error.h"
#include "platform/access/secret.h"
#include "platform/system/host.h"

namespace tunefleet {

Credentials Credentials::Read(const AccessSettings& settings) {
  Credentials read{.identity = ReadIdentity(settings.tls_cert, settings.tls_key),
                   .insecure = settings.insecure};
  if (!settings.tls_ca.empty()) read.ca_pem = ReadCertificates(settings.tls_ca, "--tls-ca");
  if (!settings.token_file.empty()) {
    read.token = ReadSecret(settings.token_file, "--token-file");
  } else if (const auto text = GetEnv(kTokenVariable)) {
    read.token = SecretIn(*text, kTokenVariable);
  }
  return read;
}

bool Credentials::UsesTls(const ServerAddress& server) const {
  if (server.host.empty()) return false;
  if (!ca_pem.empty() || !identity.chain_pem.empty()) return true;
  return !token.empty() && !insecure && !IsLoopback(server.host);
}

std::string CasOfEnvironment() try {
  const std::optional<std::string> file = GetEnv("SSL_CERT_FILE");
  return file ? ReadCertificates(*file, "SSL_CERT_FILE") : "";
} catch (const Error& error) {
  throw Error(Error::Code::kUnauthenticated, error.what());
}

}  // namespace tunefleet
