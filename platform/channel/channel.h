#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/channel_arguments.h>

#include <memory>
#include <optional>
#include <string>

#include "core/base/error.h"
#include "platform/access/credentials.h"

// Credentials, as gRPC's clients take them. `address` is one address, as ParseAddress reads it.
namespace tunefleet {

[[nodiscard]] std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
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
