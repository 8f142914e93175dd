#pragma once

#include <functional>
#include <memory>
#include <string>

#include "platform/access/pem.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace tunefleet::server {

// The text of a server's PEM files.
struct TlsFiles {
  bool operator==(const TlsFiles&) const = default;

  TlsIdentity identity;
  std::string client_cas{};  // Empty unless clients must show a certificate.
};

// Credentials for one address, which must outlive their server. They call `read` now, and then
// twice a second on a thread of their own. While it throws Error there, the last files stay in use.
//
// gRPC's FileWatcherCertificateProvider is no substitute: it takes whatever a file holds in the
// middle of its renewal, and aborts the process if that is nothing.
[[nodiscard]] std::shared_ptr<grpc::ServerCredentials> MakeRenewingCredentials(
    std::function<TlsFiles()> read);

}  // namespace tunefleet::server
