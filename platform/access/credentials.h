#pragma once

#include <string>

#include "platform/access/pem.h"
#include "platform/access/settings.h"
#include "platform/address/address.h"

namespace tunefleet {

// What a client shows its servers, and whom it trusts. The default is no token and no TLS.
struct Credentials {
  // Reads the files, and TUNEFLEET_TOKEN unless there is a token file. Throws Error, naming the
  // flag, for one that is not what it should be.
  [[nodiscard]] static Credentials Read(const AccessSettings& settings);

  // True if TLS was asked for, or the token would otherwise leave this machine in clear. Never
  // for a unix socket.
  [[nodiscard]] bool UsesTls(const ServerAddress& server) const;

  // The value of the metadata "authorization". Empty without a token.
  [[nodiscard]] std::string Authorization() const { return token.empty() ? "" : "Bearer " + token; }

  std::string token{};
  std::string ca_pem{};  // Empty: the system's.
  TlsIdentity identity{};
  bool insecure = false;
};

// The certificates in SSL_CERT_FILE, which stand in for the system's CAs. Empty if it is not set.
// Throws kUnauthenticated if they cannot be read.
[[nodiscard]] std::string CasOfEnvironment();

}  // namespace tunefleet
