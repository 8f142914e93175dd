#pragma once

#include <openssl/ossl_typ.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "platform/access/credentials.h"

namespace tunefleet {

// The server's certificate is not to be trusted. At least it speaks TLS.
class Untrusted : public Error {
 public:
  explicit Untrusted(const std::string& cause) : Error(Code::kUnauthenticated, cause) {}
};

// The client's side of TLS for HTTP/2, with the server's name checked. It does no I/O, so it
// neither blocks nor raises SIGPIPE. Not thread-safe.
//
// Its calls throw Error with the bare cause and what to do: kUnauthenticated if the two sides are
// not set up for each other, and otherwise kUnavailable.
class TlsSession {
 public:
  TlsSession(const std::string& host, const Credentials& credentials);
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  // Bytes from the peer, and those that are due to it.
  void Feed(std::string_view bytes);
  [[nodiscard]] std::string TakeOutput();

  // Each goes as far as it can with what it has been fed.
  [[nodiscard]] bool Handshake();       // True once it is done.
  [[nodiscard]] std::string Decrypt();  // Empty if it needs more.
  void Encrypt(std::string_view bytes);

  // What to throw when the connection breaks with `cause`. A server that refuses our certificate
  // may just close it, even after the handshake has seemed to succeed.
  [[nodiscard]] Error Explain(const Error& cause) const;

 private:
  void Trust(const std::string& ca_pem);
  void Expect();
  void Check(int result) const;
  [[nodiscard]] std::string Distrust() const;

  std::string host_;
  bool has_own_ca_;
  bool has_identity_;
  bool asked_for_identity_ = false;
  bool was_answered_ = false;
  Certificate shown_;  // By the server.
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

}  // namespace tunefleet
