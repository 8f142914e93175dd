#pragma once

#include <memory>

#include "server/rpc/listening.h"

namespace tunefleet::server {

// Credentials for one address, which must outlive their server. They read the TLS files now, which
// may throw Error, and follow them on a thread of their own. Of the identity, and of the client
// CAs, the last good one stays in use.
//
// gRPC's FileWatcherCertificateProvider is no substitute: it takes whatever a file holds in the
// middle of its renewal, and aborts the process if that is nothing.
[[nodiscard]] std::shared_ptr<grpc::ServerCredentials> MakeRenewingCredentials(
    const Listening& listening);

}  // namespace tunefleet::server
