#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "platform/dial/tls_session.h"
#include "platform/system/fd.h"

namespace tunefleet {

// A connection to a server, under TLS if the credentials call for it. It works on the caller's
// thread, and no call outlasts its deadline. Not thread-safe.
//
// Its calls throw as those of TlsSession do, and after that it is of no more use.
class Wire {
 public:
  Wire(const ServerAddress& server, const Credentials& credentials, Deadline deadline);

  [[nodiscard]] bool is_tls() const { return tls_.has_value(); }

  void Send(std::string_view bytes, Deadline deadline);

  // One byte at least.
  [[nodiscard]] std::string Receive(Deadline deadline);

  // The socket, which is readable once the server says more. None if it has already.
  [[nodiscard]] Fd TakeQuietSocket();

 private:
  void SendRaw(std::string_view bytes, Deadline deadline);
  [[nodiscard]] std::string ReceiveRaw(Deadline deadline);
  [[nodiscard]] Error Broken(const Error& cause) const;

  Fd socket_;
  std::optional<TlsSession> tls_;
  bool may_want_tls_;  // Until the server has said something.
};

// Why a client with these credentials cannot talk to a server that is there, as kUnauthenticated
// with what to do. Nothing if TLS is not the reason. It sends no token.
[[nodiscard]] std::optional<Error> FindTlsFault(const ServerAddress& server,
                                                const Credentials& credentials, Deadline deadline);

}  // namespace tunefleet
