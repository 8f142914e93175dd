#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tunefleet {

// The addresses in a list that commas join. A socket's path may hold commas too, so it reaches to
// the next ",unix:".
[[nodiscard]] std::vector<std::string> SplitAddresses(std::string_view addresses);

// Either a unix socket, or a host and a port.
struct ServerAddress {
  std::string socket_path{};
  std::string host{};  // Without brackets.
  std::uint16_t port = 0;
  // The numeric addresses of `host`, in the order to try. Empty until it has been resolved.
  std::vector<std::string> ips{};
};

// Reads "unix:PATH" or "HOST[:PORT]". The port is 7470 by default, and an IPv6 address is in
// brackets. Throws Error for anything else.
[[nodiscard]] ServerAddress ParseAddress(std::string_view address);

// True for "localhost" and for the numeric addresses that never leave this machine. Other names
// are not resolved, since what they stand for can change.
[[nodiscard]] bool IsLoopback(const std::string& host);

// The gRPC target for such an address. Throws likewise.
[[nodiscard]] std::string GrpcTarget(std::string_view address);

// The same, with its `ips` in their order if it has several.
[[nodiscard]] std::string GrpcTarget(const ServerAddress& server);

// Of each address in a list.
[[nodiscard]] std::vector<std::string> GrpcTargets(std::string_view addresses);

}  // namespace tunefleet
