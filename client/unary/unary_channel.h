#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "platform/access/credentials.h"
#include "platform/address/address.h"
#include "platform/system/fd.h"

namespace tunefleet::client {

// Makes gRPC calls that have one request and one reply, on the caller's thread.
//
// It is for libtunefleet, which lives in other people's programs. gRPC's own library would start
// eight threads there, hang in any process forked from it, and bring fifty shared libraries that
// may clash with the program's. Not thread-safe.
class UnaryChannel {
 public:
  // Connects. Throws as Call does.
  UnaryChannel(const ServerAddress& address, Deadline deadline,
               const Credentials& credentials = {});
  ~UnaryChannel();

  // `method` is "/package.Service/Method", and the messages are serialized. Throws Error with the
  // server's message: kNotFound or kInvalidArgument; or else kUnavailable, or kUnauthenticated for
  // a fault of TLS, after which the channel must not be used again.
  [[nodiscard]] std::string Call(const std::string& method, std::string_view request,
                                 Deadline deadline);

  // Starts a call that the server will hold, and waits for its headers. Gives the socket, which is
  // readable once the call ends, or none if it has. Throws as Call does, and uses the channel up.
  [[nodiscard]] Fd LeavePending(const std::string& method, std::string_view request,
                                Deadline deadline);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace tunefleet::client
