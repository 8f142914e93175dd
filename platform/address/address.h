#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// The addresses in a list that commas join. A socket's path may hold commas too, so it reaches to
// the next ",unix:".
[[nodiscard]] std::vector<std::string> SplitAddresses(std::string_view addresses);

// The gRPC target for "unix:PATH" or "HOST[:PORT]". The port is 7470 by default, and an IPv6
// address is in brackets. Throws Error for anything else.
[[nodiscard]] std::string GrpcTarget(std::string_view address);

// Of each address in a list.
[[nodiscard]] std::vector<std::string> GrpcTargets(std::string_view addresses);

}  // namespace tunefleet
