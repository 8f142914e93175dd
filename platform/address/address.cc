#include "platform/address/address.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>

#include "core/base/error.h"

namespace tunefleet {
namespace {

constexpr std::size_t kLongestSocketPath = 107;

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [punctuation](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           punctuation.find(c) != std::string_view::npos;
  });
}

// gRPC reads a target as a URI.
std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += IsMadeOf({&c, 1}, "/._-") ? std::string(1, c)
                                         : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

ServerAddress SocketAddress(std::string_view path) {
  while (path.starts_with("//")) path.remove_prefix(1);
  if (path.empty() || path.size() > kLongestSocketPath) {
    throw BadInput(fmt::format("server \"unix:{}\": a socket's path has 1 to {} bytes", path,
                               kLongestSocketPath));
  }
  return {.socket_path = std::string(path)};
}

ServerAddress HostAddress(std::string_view address) {
  while (address.starts_with(' ')) address.remove_prefix(1);
  while (address.ends_with(' ')) address.remove_suffix(1);
  const std::size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const std::string_view digits =
      colon == std::string_view::npos ? "7470" : address.substr(colon + 1);
  std::uint16_t port = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), port).ptr;
  const bool is_host = host.starts_with('[') && host.ends_with(']')
                           ? IsMadeOf(host.substr(1, host.size() - 2), ":.%")
                           : IsMadeOf(host, "._-");
  if (!is_host || port == 0 || end != digits.data() + digits.size()) {
    throw BadInput(fmt::format("server \"{}\": write HOST:PORT or unix:PATH", address));
  }
  return {.host = std::string(host.starts_with('[') ? host.substr(1, host.size() - 2) : host),
          .port = port};
}

}  // namespace

std::vector<std::string> SplitAddresses(std::string_view addresses) {
  std::vector<std::string> each;
  for (std::size_t start = 0; start <= addresses.size();) {
    const char* separator = addresses.substr(start).starts_with("unix:") ? ",unix:" : ",";
    const std::size_t end = std::min(addresses.find(separator, start), addresses.size());
    each.emplace_back(addresses.substr(start, end - start));
    start = end + 1;
  }
  return each;
}

ServerAddress ParseAddress(std::string_view address) {
  return address.starts_with("unix:") ? SocketAddress(address.substr(5)) : HostAddress(address);
}

bool IsLoopback(const std::string& host) {
  in_addr v4{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  in6_addr v6{};
  if (inet_pton(AF_INET6, host.c_str(), &v6) != 1)
    return strcasecmp(host.c_str(), "localhost") == 0;
  return IN6_IS_ADDR_LOOPBACK(&v6) ||
         (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
}

std::string GrpcTarget(std::string_view address) { return GrpcTarget(ParseAddress(address)); }

std::string GrpcTarget(const ServerAddress& server) {
  const auto& [socket_path, host, port, ips] = server;
  if (host.empty()) return "unix:" + PercentEncoded(socket_path);
  if (ips.size() > 1) {
    // A list has one family. gRPC reaches a mapped address even where there is no IPv6.
    std::string list;
    for (const std::string& ip : ips) {
      const char* const prefix = ip.find(':') == std::string::npos ? "::ffff:" : "";
      list += (list.empty() ? "ipv6:" : ",") +
              PercentEncoded(fmt::format("[{}{}]:{}", prefix, ip, port));
    }
    return list;
  }
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return fmt::format("dns:///{}:{}", PercentEncoded(is_ipv6 ? "[" + host + "]" : host), port);
}

std::vector<std::string> GrpcTargets(std::string_view addresses) {
  std::vector<std::string> targets = SplitAddresses(addresses);
  for (std::string& target : targets) target = GrpcTarget(target);
  return targets;
}

}  // namespace tunefleet
