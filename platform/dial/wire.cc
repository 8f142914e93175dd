#include "platform/dial/wire.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include "platform/dial/dial.h"

namespace tunefleet {
namespace {

constexpr std::size_t kReceiveBytes = 8192;
constexpr std::string_view kHttp2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
constexpr const char* kHowToSpeakTls = "name its CA's certificate with --tls-ca (TUNEFLEET_TLS_CA)";

bool SpeaksTls(const ServerAddress& server, Deadline deadline) {
  try {
    const Credentials trusting_nobody{.ca_pem = "no certificate"};
    return Wire(server, trusting_nobody, deadline).is_tls();
  } catch (const Untrusted&) {
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Wire::Wire(const ServerAddress& server, const Credentials& credentials, Deadline deadline)
    : socket_(Dial(server, deadline)), may_want_tls_(!server.host.empty()) {
  if (!credentials.UsesTls(server)) return;
  tls_.emplace(server.host, credentials);
  while (!tls_->Handshake()) {
    SendRaw(tls_->TakeOutput(), deadline);
    tls_->Feed(ReceiveRaw(deadline));
  }
}

void Wire::Send(std::string_view bytes, Deadline deadline) {
  if (!tls_) return SendRaw(bytes, deadline);
  tls_->Encrypt(bytes);
  SendRaw(tls_->TakeOutput(), deadline);  // The first time, with the end of the handshake.
}

std::string Wire::Receive(Deadline deadline) {
  if (!tls_) return ReceiveRaw(deadline);
  while (true) {
    if (std::string bytes = tls_->Decrypt(); !bytes.empty()) return bytes;
    tls_->Feed(ReceiveRaw(deadline));
  }
}

Fd Wire::TakeQuietSocket() { return tls_ && !tls_->Decrypt().empty() ? Fd() : std::move(socket_); }

void Wire::SendRaw(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(sent);
    } else if (errno == EAGAIN || errno == EINTR) {
      AwaitSocket(socket_, POLLOUT, deadline);
    } else {
      throw Broken(SocketFailure());
    }
  }
}

std::string Wire::ReceiveRaw(Deadline deadline) {
  std::string bytes(kReceiveBytes, '\0');
  while (true) {
    // A peer that never pauses must not hold us either.
    if (PollTimeoutMs(deadline) == 0) throw TimedOut();
    AwaitSocket(socket_, POLLIN, deadline);
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (size == 0) throw Broken({Error::Code::kUnavailable, "it closed the connection"});
    if (size > 0) {
      may_want_tls_ = false;
      bytes.resize(size);
      return bytes;
    }
    if (errno != EAGAIN && errno != EINTR) throw Broken(SocketFailure());
  }
}

Error Wire::Broken(const Error& cause) const {
  if (tls_) return tls_->Explain(cause);
  if (!may_want_tls_) return cause;
  return {cause.code(), fmt::format("{}; if it speaks TLS, {}", cause.what(), kHowToSpeakTls)};
}

std::optional<Error> FindTlsFault(const ServerAddress& server, const Credentials& credentials,
                                  Deadline deadline) {
  if (server.host.empty()) return std::nullopt;
  if (!credentials.UsesTls(server)) {
    if (!SpeaksTls(server, deadline)) return std::nullopt;
    return Error(Error::Code::kUnauthenticated,
                 fmt::format("it speaks TLS; {}{}", kHowToSpeakTls,
                             credentials.token.empty() ? ", and give a token" : ""));
  }
  try {
    Wire wire(server, credentials, deadline);
    wire.Send(kHttp2Preface, deadline);
    std::ignore = wire.Receive(deadline);
  } catch (const Error& error) {
    if (error.code() == Error::Code::kUnauthenticated) return error;
  }
  return std::nullopt;
}

}  // namespace tunefleet
