#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/channel_arguments.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "platform/access/credentials.h"

// Credentials, as gRPC's clients take them. `address` is one address, as ParseAddress reads it.
namespace tunefleet {

// As RoutesTo. A name that cannot be resolved has one route, on which a call fails and says why.
[[nodiscard]] std::vector<ServerAddress> ChannelRoutes(const std::string& address);

// For a client that keeps trying: turn 0 is the resolver's choice, and later ones go round them
// all.
[[nodiscard]] ServerAddress RouteInTurn(const std::string& address, std::size_t turn);

// Throws kUnauthenticated if it needs the CAs of SSL_CERT_FILE, and cannot read them.
[[nodiscard]] std::shared_ptr<grpc::Channel> OpenChannel(const ServerAddress& route,
                                                         const Credentials& credentials,
                                                         const grpc::ChannelArguments& arguments);

// Gives a call the token. Its channel must have been opened with the same credentials.
void Authorize(grpc::ClientContext& context, const Credentials& credentials);

// If a call failed because TLS is not set up to suit the server: kUnauthenticated, with what to
// do. gRPC only says that a handshake failed, so this connects once more to find out.
[[nodiscard]] std::optional<Error> FindTlsFault(const grpc::Status& status,
                                                const std::string& address,
                                                const Credentials& credentials);

}  // namespace tunefleet
