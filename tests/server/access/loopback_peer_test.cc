#include "server/access/loopback_peer.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "platform/system/fd.h"

namespace tunefleet::server {
namespace {

int PortOf(const Fd& socket) {
  sockaddr_in6 address{};  // Both families have the port in one place.
  socklen_t size = sizeof address;
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

// A listener on `host` and a client of it, unless the machine lacks that address.
struct LoopbackConnection {
  explicit LoopbackConnection(const char* host) {
    addrinfo* found = nullptr;
    if (getaddrinfo(host, "0", nullptr, &found) != 0) return;
    listener.Reset(socket(found->ai_family, SOCK_STREAM, 0));
    client.Reset(socket(found->ai_family, SOCK_STREAM, 0));
    made = bind(listener.get(), found->ai_addr, found->ai_addrlen) == 0 &&
           listen(listener.get(), 1) == 0 &&
           getsockname(listener.get(), found->ai_addr, &found->ai_addrlen) == 0 &&
           connect(client.get(), found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
  }

  Fd listener;
  Fd client;
  bool made = false;
};

TEST(LoopbackPeer, IsKnownOnlyWhileItIsConnected) {
  LoopbackConnection connection("127.0.0.2");
  ASSERT_TRUE(connection.made);
  const std::string peer = fmt::format("ipv4:127.0.0.1:{}", PortOf(connection.client));
  const std::string server = fmt::format("127.0.0.2:{}", PortOf(connection.listener));
  EXPECT_EQ(UserOfLoopbackPeer(peer, server), geteuid());
  EXPECT_EQ(UserOfLoopbackPeer(peer, "127.0.0.2:1"), std::nullopt);
  EXPECT_EQ(UserOfLoopbackPeer("ipv4:" + server, "127.0.0.2:1"), std::nullopt);  // A listener.
  EXPECT_EQ(UserOfLoopbackPeer("unix:", server), std::nullopt);
  connection.client.Reset();
  EXPECT_EQ(UserOfLoopbackPeer(peer, server), std::nullopt);
}

TEST(LoopbackPeer, IsKnownOverIpv6InEitherSpelling) {
  const LoopbackConnection connection("::1");
  if (!connection.made) GTEST_SKIP() << "this machine has no IPv6";
  for (const char* peer : {"[::1]", "%5B::1%5D"}) {
    for (const char* server : {"[::1]", "localhost"}) {
      EXPECT_EQ(UserOfLoopbackPeer(fmt::format("ipv6:{}:{}", peer, PortOf(connection.client)),
                                   fmt::format("{}:{}", server, PortOf(connection.listener))),
                geteuid());
    }
  }
}

}  // namespace
}  // namespace tunefleet::server
