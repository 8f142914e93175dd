#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet::client {

// The gRPC targets for "unix:PATH" or "HOST[:PORT][,HOST[:PORT]...]". The port is 7470 by default,
// and an IPv6 address is in brackets. Throws Error for anything else.
[[nodiscard]] std::vector<std::string> GrpcTargets(std::string_view addresses);

}  // namespace tunefleet::client
