#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/access/credentials.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace tunefleet::client {

inline constexpr int kLargestMessageBytes = 64 << 20;

struct ConnectionOptions {
  // "unix:PATH" or "HOST:PORT[,HOST:PORT...]".
  std::string address;
  Credentials credentials{};
  // For one try of a call that is not a stream.
  std::chrono::milliseconds deadline = std::chrono::seconds(60);
  // How long a call is tried again while no server answers. Each is tried once at least.
  std::chrono::milliseconds patience = std::chrono::seconds(1);
  // Called when no server has answered. It may start one, and returns the address to try next.
  std::function<std::string()> revive{};
};

// The way to one of a list of equal servers, for the services' clients. Nothing is sent
// until the first call. One call at a time.
class Connection {
 public:
  using Rpc =
      std::function<grpc::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>;

  // Throws Error for an address that is not one.
  explicit Connection(ConnectionOptions options);

  // Makes a call that is safe to repeat, turning to the next server while it is UNAVAILABLE. Every
  // status but OK is thrown as an Error, with the field at fault if the server named one.
  void Call(const Rpc& rpc);

  // The same without a deadline. A server that goes silent is found out by pings.
  void Stream(const Rpc& rpc);

 private:
  void Run(const Rpc& rpc, bool with_deadline);
  void TryEachServer(const Rpc& rpc, bool with_deadline);
  // Those to the current server. `context` is left as that of the last try.
  grpc::Status TryEachRoute(const Rpc& rpc, bool with_deadline,
                            std::optional<grpc::ClientContext>& context);

  ConnectionOptions options_;
  std::vector<std::string> servers_;
  std::size_t current_ = 0;
  std::vector<ServerAddress> routes_;  // To the current server. The channel is on the first.
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tunefleet::client
