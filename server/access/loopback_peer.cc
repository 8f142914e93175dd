#include "server/access/loopback_peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <charconv>
#include <cstdint>
#include <string>

#include "platform/system/fd.h"

namespace tunefleet::server {
namespace {

// gRPC writes an IPv6 address in brackets, which some of its versions escape.
std::string NumericHost(std::string_view address) {
  std::string_view host = address.substr(0, address.rfind(':'));
  for (const std::string_view opening : {"[", "%5B"}) {
    if (!host.starts_with(opening)) continue;
    host = host.substr(opening.size(), host.size() - 2 * opening.size());
  }
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  return std::string(host.substr(host.starts_with(kMappedIpv4) ? kMappedIpv4.size() : 0));
}

std::uint16_t NetworkPort(std::string_view address) {
  const std::string_view digits = address.substr(address.rfind(':') + 1);
  std::uint16_t port = 0;
  std::from_chars(digits.begin(), digits.end(), port);
  return htons(port);
}

std::optional<uid_t> UserOfSocket(int family, const inet_diag_sockid& id) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{};
  question.header.nlmsg_len = sizeof question;
  question.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  question.header.nlmsg_flags = NLM_F_REQUEST;
  question.body.sdiag_family = family;
  question.body.sdiag_protocol = IPPROTO_TCP;
  question.body.id = id;
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Fd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  // A socket that is closing is said to be root's, and for one that is gone a listener answers.
  if (send(kernel.get(), &question, sizeof question, 0) < 0 ||
      recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      answer.body.idiag_state != TCP_ESTABLISHED || answer.body.idiag_inode == 0) {
    return std::nullopt;
  }
  return answer.body.idiag_uid;
}

}  // namespace

std::optional<uid_t> UserOfLoopbackPeer(std::string_view peer, std::string_view server) {
  const int family = peer.starts_with("ipv6:") ? AF_INET6 : AF_INET;
  peer.remove_prefix(peer.find(':') + 1);
  inet_diag_sockid id{};
  id.idiag_sport = NetworkPort(peer);
  id.idiag_dport = NetworkPort(server);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  if (inet_pton(family, NumericHost(peer).c_str(), id.idiag_src) != 1) return std::nullopt;
  if (inet_pton(family, NumericHost(server).c_str(), id.idiag_dst) != 1) {
    inet_pton(family, family == AF_INET6 ? "::1" : "127.0.0.1", id.idiag_dst);  // "localhost".
  }
  return UserOfSocket(family, id);
}

}  // namespace tunefleet::server
