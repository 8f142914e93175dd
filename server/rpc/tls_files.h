#pragma once

#include <string>

#include "platform/access/pem.h"

// Whether a server can work with what its PEM files hold. `path` is for the messages.
namespace tunefleet::server {

// Throws Error for a damaged chain, and for one that OpenSSL will not serve, as with a weak key.
void CheckServable(const TlsIdentity& identity, const std::string& path);

void WarnIfExpired(const TlsIdentity& identity, const std::string& path);

// When the chain stops being valid, in seconds since 1970.
[[nodiscard]] double ExpiryTime(const TlsIdentity& identity);

// When the first certificate expires, as CertificateTimeText.
[[nodiscard]] std::string ExpiryText(const TlsIdentity& identity);

}  // namespace tunefleet::server
