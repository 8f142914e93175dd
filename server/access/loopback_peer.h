#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace tunefleet::server {

// The user who has the other end of a TCP connection within this machine, as the kernel tells it.
// `peer` is as gRPC gives it, such as "ipv4:127.0.0.1:40000", and `server` is the HOST:PORT that
// was listened on. Nothing if there is no such connection, or no longer.
[[nodiscard]] std::optional<uid_t> UserOfLoopbackPeer(std::string_view peer,
                                                      std::string_view server);

}  // namespace tunefleet::server
