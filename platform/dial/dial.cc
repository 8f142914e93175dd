#include "platform/dial/dial.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <future>
#include <memory>
#include <system_error>
#include <thread>

#include "platform/fork_guard/fork_guard.h"

namespace tunefleet {
namespace {

struct Resolution {
  int status = 0;
  std::shared_ptr<addrinfo> list;
};

Resolution LookUpHost(const ServerAddress& address, int flags) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = flags | AI_NUMERICSERV;
  addrinfo* list = nullptr;
  const int status =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &list);
  return {status, status == 0 ? std::shared_ptr<addrinfo>(list, freeaddrinfo) : nullptr};
}

std::shared_ptr<addrinfo> Resolve(const ServerAddress& address, Deadline deadline) {
  Resolution found = LookUpHost(address, AI_NUMERICHOST);
  if (found.status == 0) return found.list;
  // getaddrinfo has no time limit, so it gets a thread that can be left behind.
  std::packaged_task<Resolution()> task([address] { return LookUpHost(address, 0); });
  std::future<Resolution> result = task.get_future();
  std::thread thread(std::move(task));
  if (result.wait_until(deadline) != std::future_status::ready) {
    thread.detach();
    throw Error(Error::Code::kUnavailable, "its name was not resolved in time");
  }
  thread.join();
  found = result.get();
  if (found.status != 0) throw Error(Error::Code::kUnavailable, gai_strerror(found.status));
  return found.list;
}

std::vector<std::string> IpsOf(const ServerAddress& address, Deadline deadline) {
  std::vector<std::string> ips;
  const std::shared_ptr<addrinfo> list = Resolve(address, deadline);
  for (const addrinfo* peer = list.get(); peer != nullptr; peer = peer->ai_next) {
    std::array<char, NI_MAXHOST> ip{};
    const int status = getnameinfo(peer->ai_addr, peer->ai_addrlen, ip.data(), ip.size(), nullptr,
                                   0, NI_NUMERICHOST);
    if (status != 0) throw Error(Error::Code::kUnavailable, gai_strerror(status));
    if (std::ranges::find(ips, ip.data()) == ips.end()) ips.emplace_back(ip.data());
  }
  return ips;
}

// Waits for the `events` of a socket, or for nothing if it is -1.
int PollSocket(int socket, short events, int timeout_ms) {
  const ForksAllowed waiting;
  pollfd watched{.fd = socket, .events = events, .revents = 0};
  return poll(&watched, 1, timeout_ms);
}

Fd ConnectTo(const sockaddr& peer, socklen_t size, Deadline deadline) {
  Fd socket(::socket(peer.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket) throw SocketFailure();
  while (connect(socket.get(), &peer, size) != 0 && errno != EINPROGRESS) {
    // A unix socket whose queue is full cannot be waited for.
    if (errno != EAGAIN) throw SocketFailure();
    if (PollTimeoutMs(deadline) == 0) throw TimedOut();
    PollSocket(-1, 0, 2);
  }
  AwaitSocket(socket, POLLOUT, deadline);
  int error = 0;
  socklen_t error_size = sizeof(error);
  getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  if (error != 0) throw SocketFailure(error);
  return socket;
}

}  // namespace

Fd Dial(const ServerAddress& address, Deadline deadline) {
  if (!address.socket_path.empty()) {
    sockaddr_un peer{};
    peer.sun_family = AF_UNIX;
    address.socket_path.copy(peer.sun_path, sizeof(peer.sun_path) - 1);
    return ConnectTo(reinterpret_cast<const sockaddr&>(peer), sizeof(peer), deadline);
  }
  const std::vector<std::string> ips = address.ips.empty() ? IpsOf(address, deadline) : address.ips;
  for (std::size_t index = 0;; ++index) {
    // An address that is filtered, as IPv6 often is, must leave time for the next.
    const bool is_last = index + 1 == ips.size();
    const Deadline now = std::chrono::steady_clock::now();
    try {
      const auto peer = Resolve({.host = ips[index], .port = address.port}, deadline);
      Fd socket = ConnectTo(*peer->ai_addr, peer->ai_addrlen,
                            is_last ? deadline : now + (deadline - now) / 2);
      const int on = 1;
      setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
      return socket;
    } catch (const Error&) {
      if (is_last) throw;
    }
  }
}

std::vector<ServerAddress> RoutesTo(const ServerAddress& address, Deadline deadline) {
  if (address.host.empty()) return {address};
  ServerAddress route = address;
  route.ips = IpsOf(address, deadline);
  std::vector<ServerAddress> routes;
  while (routes.size() < route.ips.size()) {
    routes.push_back(route);
    std::ranges::rotate(route.ips, route.ips.begin() + 1);
  }
  return routes;
}

void AwaitSocket(const Fd& socket, short events, Deadline deadline) {
  while (true) {
    const int ready = PollSocket(socket.get(), events, PollTimeoutMs(deadline));
    if (ready > 0) return;
    if (ready == 0) throw TimedOut();
    if (errno != EINTR) throw SocketFailure();
  }
}

Error SocketFailure(int error_number) {
  return {Error::Code::kUnavailable, std::generic_category().message(error_number)};
}

}  // namespace tunefleet
